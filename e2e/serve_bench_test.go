//go:build unix

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep-train/lockstep/internal/random"
)

// BenchmarkServe sends one-row requests to a network of widths 110, 256, 256, 256, 2.
// Give it enough of them for a 99th percentile, as with -benchtime 100000x.
func BenchmarkServe(b *testing.B) {
	m, requests := newMachine(b), mediumRequests()
	m.write("t.csv", mediumTable())
	m.run("coordinator --data t.csv --target y --recipe plain --hidden 256,256,256 --epochs 1 --out run")
	for _, c := range []struct {
		name        string
		connections int
		interval    time.Duration
	}{
		{"flat-out", 8, 0},
		{"10000-a-second", 32, time.Second / 10_000},
	} {
		b.Run(c.name, func(b *testing.B) {
			server, address := m.serve("--model run/model.safetensors")
			b.ResetTimer()
			waits := sendLoad(b, address, requests, c.connections, c.interval)
			b.StopTimer()
			state := server.signal(syscall.SIGTERM).exits(0).cmd.ProcessState
			slices.Sort(waits)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
			b.ReportMetric(waits[b.N/2].Seconds()*1e3, "p50-ms")
			b.ReportMetric(waits[b.N*99/100].Seconds()*1e3, "p99-ms")
			b.ReportMetric((state.UserTime()+state.SystemTime()).Seconds()*1e6/float64(b.N), "server-cpu-µs/op")
		})
	}
}

// sendLoad sends b.N requests. With an interval, each one's wait counts from when
// it was due, so that a stalled server cannot hide by slowing its clients.
func sendLoad(b *testing.B, address string, requests [][]byte, connections int, interval time.Duration) []time.Duration {
	waits, start := make([]time.Duration, b.N), time.Now()
	var clients errgroup.Group
	var next atomic.Int64
	for range connections {
		clients.Go(func() error {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close() }()
			answers := bufio.NewReader(conn)
			for i := int(next.Add(1)) - 1; i < b.N; i = int(next.Add(1)) - 1 {
				due := time.Now()
				if interval > 0 {
					due = start.Add(time.Duration(i) * interval)
					time.Sleep(time.Until(due))
				}
				if _, err := conn.Write(requests[i%len(requests)]); err != nil {
					return err
				}
				response, err := http.ReadResponse(answers, nil)
				if err != nil {
					return err
				}
				if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
					return errors.Join(err, fmt.Errorf("request %d: %s", i, response.Status))
				}
				waits[i] = time.Since(due)
			}
			return nil
		})
	}
	check(b, clients.Wait())
	return waits
}

// mediumRow spells each column's index and value by a format, with commas between them.
func mediumRow(row int, format string) string {
	s, cells := random.New(uint64(row), random.Sample), make([]string, 110)
	for i := range cells {
		cells[i] = fmt.Sprintf(format, i, s.Normal())
	}
	return strings.Join(cells, ",")
}

func mediumTable() string {
	rows := []string{mediumRow(0, "x%[1]d") + ",y"}
	for i := range 1000 {
		rows = append(rows, fmt.Sprint(mediumRow(i, "%.4[2]f"), ",", i%2))
	}
	return strings.Join(rows, "\n")
}

func mediumRequests() (requests [][]byte) {
	for i := range 1000 {
		body := `{"rows":[{` + mediumRow(i, `"x%d":%.4f`) + `}]}`
		requests = append(requests, fmt.Appendf(nil, "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body))
	}
	return requests
}
