package cli

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

var endings = map[string]func() error{
	"panic: in a goroutine": func() error {
		go panic("in a goroutine")
		select {}
	},
	"out of memory": func() error {
		_, err := os.Stdout.Write(make([]byte, 1<<47))
		return err
	},
	"bad input": func() error { return inputerr.Errorf("bad input") },
	"stopped by a signal": func() error {
		ctx := Interruptible()
		_ = syscall.Kill(os.Getppid(), syscall.SIGTERM) // the first process, which must pass it on
		<-ctx.Done()
		return Interruption{syscall.SIGTERM}
	},
}

// TestMain makes this program a command if its argument names an ending.
func TestMain(m *testing.M) {
	if end := endings[os.Args[len(os.Args)-1]]; end != nil {
		Main(&cobra.Command{RunE: func(*cobra.Command, []string) error { return end() }})
	}
	os.Exit(m.Run())
}

func TestACrashAbortsAndDumpsNoCore(t *testing.T) {
	for _, ending := range []string{"panic: in a goroutine", "out of memory"} {
		cmd := exec.Command("sh", "-c", `ulimit -c "$(ulimit -Hc)"; exec "$@"`, "sh", os.Args[0], ending)
		cmd.Dir = t.TempDir()
		out, err := cmd.CombinedOutput()
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGABRT || status.CoreDump() || !strings.Contains(string(out), ending) {
			t.Errorf("%s: got %v after %.200s", ending, err, out)
		}
	}
}

func TestAContainersFirstProcessKeepsStatus2ForInputErrors(t *testing.T) {
	for ending, want := range map[string]int{"panic: in a goroutine": 134, "out of memory": 134, "bad input": 2, "stopped by a signal": 143} {
		cmd := exec.Command(os.Args[0], ending)
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Setsid: true}
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil {
			t.Skipf("needs the right to make namespaces: %v", err)
		}
		if cmd.ProcessState.ExitCode() != want || !strings.Contains(string(out), ending) {
			t.Errorf("%s: got %v, want status %d, after %.200s", ending, err, want, out)
		}
	}
}
