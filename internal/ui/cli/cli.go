// Package cli runs commands. An option is declared once, as a flag, and reaches
// the environment, the configuration file and the help from there.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/ui/console"
	"github.com/lockstep-train/lockstep/nn"
)

// Main runs a command and exits: with 2 for an error in options or input, 128
// plus the signal for an interruption, and 1 for any other error. --version prints
// the build and the arithmetic's version, and then any further versions.
func Main(root *cobra.Command, versions ...string) {
	abortOnCrash()
	root.SilenceErrors, root.SilenceUsage = true, true
	addVersion(root, versions)
	introduce(root)
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		parsed = true
		if err := refuseRepeats(cmd.Flags(), os.Args[1:]); err != nil {
			return err
		}
		return Complete(cmd.Flags())
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return
	}
	if !parsed {
		err = inputerr.Errorf("%s\nRun %s --help for the options.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	console.Start(logFormat(cmd.Flags(), os.Args[1:])).Error(err.Error(), console.CommandKey, cmd.Root().Name())
	if stop, ok := errors.AsType[Interruption](err); ok {
		os.Exit(128 + int(stop.Signal))
	} else if inputerr.Is(err) {
		os.Exit(2)
	}
	os.Exit(1)
}

// An Interruption is the cause of a context that a signal has ended.
type Interruption struct{ Signal syscall.Signal }

func (i Interruption) Error() string { return fmt.Sprintf("stopped by a signal (%v)", i.Signal) }

// echo is how long a signal's repeats count as the same one: timeout(1) sends each to the process and then to its group.
const echo = 250 * time.Millisecond

// Interruptible returns a context that SIGINT, SIGTERM or SIGHUP ends. A second
// signal ends the process, but losing the reader of its output does not.
func Interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		s := <-signals
		cancel(Interruption{s.(syscall.Signal)})
		time.Sleep(echo)
		signal.Stop(signals)
	}()
	return ctx
}

// addVersion declares --version. In a clone, Go names the build after its tag or commit.
func addVersion(root *cobra.Command, versions []string) {
	release := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		release = info.Main.Version
	}
	root.Version = fmt.Sprintf("%s, built with %s for %s/%s\n%s", cmp.Or(release, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH,
		strings.Join(append([]string{fmt.Sprint("arithmetic ", nn.ArithmeticVersion)}, versions...), ", "))
}
