//go:build unix

package cli

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
)

var hoard []byte

func TestACrashIsNotTakenForAnInputError(t *testing.T) {
	crashes := map[string]func(){"a slip": func() { panic("a slip") }, "out of memory": func() { hoard = make([]byte, 1<<47) }}
	if crash := crashes[os.Getenv("CRASH")]; crash != nil {
		cmd := &cobra.Command{Run: func(*cobra.Command, []string) {
			go crash()
			select {}
		}}
		cmd.SetArgs([]string{})
		Main(cmd)
	}
	for name := range crashes {
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = []string{"CRASH=" + name}
		said, _ := child.CombinedOutput() // the status is read below
		if status := child.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGABRT || !strings.Contains(string(said), name) {
			t.Errorf("%s: %v, after %.200s", name, child.ProcessState, said)
		}
	}
}
