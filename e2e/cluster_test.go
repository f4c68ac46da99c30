//go:build unix

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A cluster is one run on loopback, whose directory is "run".
type cluster struct {
	machine
	address, options string
}

func newCluster(t testing.TB, options string) *cluster {
	return &cluster{newMachine(t), freeAddress(t), options}
}

var portsTaken atomic.Int32

// freeAddress returns two ports below the range that the system hands out by itself.
func freeAddress(t testing.TB) string {
	for range 100 {
		port := 10000 + 2*((os.Getpid()*64+int(portsTaken.Add(1)))%10000)
		first, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			continue
		}
		second, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port+1))
		if check(t, first.Close()); err == nil {
			check(t, second.Close())
			return first.Addr().String()
		}
	}
	t.Fatal("no free ports")
	return ""
}

func (c *cluster) coordinator(workers int, extra ...string) *process {
	return c.start("coordinator --out run --listen %s --workers %d %s %s", c.address, workers, c.options, strings.Join(extra, " "))
}

func (c *cluster) worker(extra ...string) *process {
	return c.start("worker --join %s %s", c.address, override("--threads 1", strings.Join(extra, " ")))
}

func (c *cluster) workers(n int) (workers []*process) {
	for range n {
		workers = append(workers, c.worker())
	}
	return workers
}

func (m machine) model(dir string) string {
	m.t.Helper()
	return fmt.Sprintf("%x", sha256.Sum256([]byte(m.read(dir+"/model.safetensors"))))
}

// references holds, by options, the hash of the model that a single process trains.
var references sync.Map

// finishes requires every process to succeed, and the model to be the one that a single process trains.
func (c *cluster) finishes(processes ...*process) {
	c.t.Helper()
	for _, p := range processes {
		p.exits(0)
	}
	alone, known := references.Load(c.options)
	if !known || strings.Contains(c.options, "--data") { // each test has its own files
		c.with(oneThread).run("coordinator --out alone %s", c.options) // other tests need the other cores
		alone = c.model("alone")
		references.Store(c.options, alone)
	}
	if c.model("run") != alone {
		c.t.Error("the model differs from that of one process")
	}
}

type position struct {
	Step, Steps, Workers int
	Loss                 *float64
}

func (c *cluster) progress() (last position) {
	text, _ := os.ReadFile(c.path("run/progress.jsonl"))
	for line := range strings.Lines(string(text)) {
		if strings.HasSuffix(line, "\n") {
			check(c.t, json.Unmarshal([]byte(line), &last))
		}
	}
	return last
}

// steps waits until the run moves on with this many workers.
func (c *cluster) steps(workers int) {
	c.t.Helper()
	from := c.progress().Step
	eventually(c.t, fmt.Sprint("a step with ", workers, " workers"), func() bool {
		p := c.progress()
		if p.Step > 0 && p.Step == p.Steps {
			c.t.Fatal("the run ended too soon for this test")
		}
		return p.Step != from && p.Workers == workers
	})
}

type scores struct {
	Rows                int
	Accuracy, AUC, RMSE float64
	LogLoss             float64 `json:"log_loss"`
	Baseline            *scores
}

type metrics struct {
	Steps, Parameters       int
	Seconds                 float64 `json:"train_seconds"`
	Longest                 float64 `json:"longest_step_seconds"`
	RowsPerSecond           float64 `json:"rows_per_second"`
	Validation              struct{ Rows int }
	Holdout, Baseline, Test *scores
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &value))
	return value
}

func (m machine) metrics(dir string) metrics {
	return decode[metrics](m.t, m.read(dir+"/metrics.json"))
}
