//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// bin holds the commands, which have the race detector if this test does.
var (
	bin    string
	racing bool
)

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "lockstep-e2e"); err != nil {
		log.Fatal(err)
	}
	info, _ := debug.ReadBuildInfo()
	racing = slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if out, err := exec.Command("go", "build", fmt.Sprint("-race=", racing), "-o", bin+"/", "../cmd/...").CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, out)
	}
	status := m.Run()
	_ = os.RemoveAll(bin)
	os.Exit(status)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for a condition. The limit only ends a test that has failed.
func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A machine is a home directory and an environment in which to run commands.
type machine struct {
	t       testing.TB
	home    string
	env     []string
	wrapper []string // a command that runs the rest of its arguments
}

// noteSources lists the commands' directories. go test cannot see what the
// build read, and would otherwise repeat a cached result after they change.
var noteSources = sync.OnceFunc(func() {
	_, _ = filepath.Glob("../[a-z]*/*/*/*/*")
})

func newMachine(t testing.TB) machine {
	noteSources()
	home := t.TempDir()
	return machine{t: t, home: home, env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}}
}

// oneThread is for tests that run beside others, where threads would spend their time waiting for each other.
const oneThread = "LOCKSTEP_THREADS=1"

func (m machine) with(variables ...string) machine {
	m.env = slices.Concat(m.env, variables)
	return m
}

func (m machine) path(name string) string { return filepath.Join(m.home, name) }

func (m machine) write(name, text string) {
	check(m.t, os.WriteFile(m.path(name), []byte(text), 0o600))
}

func (m machine) read(name string) string {
	m.t.Helper()
	text, err := os.ReadFile(m.path(name))
	check(m.t, err)
	return string(text)
}

func (m machine) has(name string) bool {
	_, err := os.Stat(m.path(name))
	return err == nil
}

type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// start runs a command line, whose words are split at spaces, until the test ends.
func (m machine) start(format string, args ...any) *process {
	m.t.Helper()
	words := strings.Fields(fmt.Sprintf(format, args...))
	words = slices.Concat(m.wrapper, []string{filepath.Join(bin, words[0])}, words[1:])
	p := &process{t: m.t, cmd: exec.Command(words[0], words[1:]...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = m.home, m.env, &p.stdout, &p.stderr
	check(m.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // exits reads the status
		close(p.done)
	}()
	m.t.Cleanup(func() {
		p.kill()
		if text := p.stderr.String(); strings.Contains(text, "DATA RACE") {
			m.t.Errorf("%v has a race:\n%s", words, text)
		} else if m.t.Failed() {
			m.t.Logf("%v:\n%s", words, text[max(0, len(text)-3000):])
		}
	})
	return p
}

// override adds options to a command line, and removes from it any flag that they give again, which would be refused.
func override(line, options string) string {
	parts := strings.Split(" "+line, " --")
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool {
		flag, _, _ := strings.Cut(part, " ")
		return slices.Contains(strings.Fields(options), "--"+flag)
	}), " --") + " " + options
}

// run is start, for a command that must succeed.
func (m machine) run(format string, args ...any) *process {
	m.t.Helper()
	return m.start(format, args...).exits(0)
}

func (p *process) signal(s syscall.Signal) *process {
	_ = p.cmd.Process.Signal(s) // it may have exited
	return p
}

func (p *process) kill() { <-p.signal(syscall.SIGKILL).done }

// exited is true once the process, and any children that share its output, have gone.
func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) exits(status int) *process {
	p.t.Helper()
	eventually(p.t, fmt.Sprint(p.cmd.Args, " to exit"), p.exited)
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v exited with %d, want %d", p.cmd.Args, got, status)
	}
	return p
}

func (p *process) said(text string) int { return strings.Count(p.stderr.String(), text) }

// says waits for text on standard error.
func (p *process) says(text string) *process {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%q", text), func() bool { return p.exited() || p.said(text) > 0 })
	if p.said(text) == 0 {
		p.t.Fatalf("%v exited without saying %q", p.cmd.Args, text)
	}
	return p
}
