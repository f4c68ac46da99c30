//go:build unix

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/ui/report"
)

// browse opens a page in headless Chromium until the test ends. No name resolves, so it stays on loopback.
func browse(t *testing.T, chromium, url string) *process {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", url,
	}
	if os.Geteuid() == 0 { // it will not start otherwise
		args = append(args, "--no-sandbox")
	}
	profile, err := os.MkdirTemp(bin, "chromium") // which outlasts any child that is still writing to it
	check(t, err)
	p := &process{t: t, cmd: exec.Command(chromium, append(args, "--user-data-dir="+profile)...), done: make(chan struct{})}
	p.cmd.Stderr, p.cmd.WaitDelay, p.cmd.SysProcAttr = &p.stderr, time.Millisecond, &syscall.SysProcAttr{Setpgid: true}
	check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // only the pages' verdict counts
		close(p.done)
	}()
	t.Cleanup(func() {
		defer func() { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }() // it may have left no child
		eventually(t, "the browser to tidy up and exit", p.signal(syscall.SIGINT).exited)
	})
	return p
}

// testdata/browser.html visits both pages as a reader would, and posts what it finds wrong.
func TestPagesInABrowser(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("there is no chromium on PATH")
	}
	t.Parallel()
	m := newMachine(t)
	m.writeHostile("t.csv")
	m.run("coordinator --data t.csv --target %s --recipe quick --epochs 5 --out run --dashboard off", hostileTarget)

	var board progress.Board
	board.Describe(hostileTarget, false)
	board.Enter(progress.Training)
	board.SetWorkers(progress.Worker{ID: 1, Name: hostileColumn + strings.Repeat("w", 200), State: progress.Working, Shards: 8, RowsPerSecond: 1234})
	board.Note(progress.Event{Kind: progress.Joined, Worker: 1, Name: hostileClass})
	board.Note(progress.Event{Kind: progress.Lost, Worker: 2, Reason: "is lost: " + hostileColumn})
	var step atomic.Int64
	var gone atomic.Bool
	live := report.Live(func() progress.Status {
		s := int(step.Add(1))
		board.Post(progress.Pace{Step: s, Steps: 1000, SecondsLeft: 90}, progress.Line{Step: s, Loss: new(1 / float64(s))})
		return board.Status()
	})

	verdict, mux := make(chan string, 1), http.NewServeMux()
	mux.HandleFunc("/browser.html", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/browser.html") })
	mux.HandleFunc("/report.html", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, m.path("run/report.html")) })
	mux.HandleFunc("/toggle", func(http.ResponseWriter, *http.Request) { gone.Store(!gone.Load()) })
	mux.HandleFunc("/verdict", func(_ http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body) // a part of it fails the test
		verdict <- string(text)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if gone.Load() {
			panic(http.ErrAbortHandler)
		}
		live.ServeHTTP(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	browser := browse(t, chromium, server.URL+"/browser.html")
	eventually(t, "the browser's verdict", func() bool { return len(verdict) > 0 || browser.exited() })
	if len(verdict) == 0 {
		t.Errorf("the browser exited:\n%v", &browser.stderr)
	} else if got := <-verdict; got != "all is well" {
		t.Error(got)
	}
}
