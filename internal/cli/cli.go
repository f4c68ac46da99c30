// Package cli runs commands. An option is declared once, as a flag, and reaches
// the environment, the configuration file and the help from there.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/fault"
)

// Main runs a command and exits: with 2 for a fault in options or input, 128
// plus the signal for an interruption, and 1 for any other error.
func Main(root *cobra.Command) {
	root.SilenceErrors, root.SilenceUsage = true, true
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		parsed = true
		return Complete(cmd.Flags())
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return
	}
	if !parsed {
		err = fault.Inputf("%s\nRun %s --help for the options.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
	if stop, ok := errors.AsType[Interruption](err); ok {
		os.Exit(128 + int(stop.Signal))
	} else if fault.IsInput(err) {
		os.Exit(2)
	}
	os.Exit(1)
}

// An Interruption is the cause of a context that a signal has ended.
type Interruption struct{ Signal syscall.Signal }

func (i Interruption) Error() string { return fmt.Sprintf("stopped by a signal (%v)", i.Signal) }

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
		signal.Stop(signals)
		cancel(Interruption{s.(syscall.Signal)})
	}()
	return ctx
}

// A Group is the flags that help lists under one title.
type Group struct {
	Title   string
	Declare func(*pflag.FlagSet)
}

// AddFlags gives cmd the groups' flags, and a help text that keeps their order.
func AddFlags(cmd *cobra.Command, groups ...Group) {
	const width = 100
	usage := "Usage:\n  {{.UseLine}}\n\nExamples:\n{{.Example}}\n"
	for _, g := range groups {
		flags := pflag.NewFlagSet(g.Title, pflag.ContinueOnError)
		flags.SortFlags = false
		g.Declare(flags)
		cmd.Flags().AddFlagSet(flags)
		usage += "\n" + g.Title + ":\n" + flags.FlagUsagesWrapped(width)
	}
	cmd.SetUsageTemplate(usage + "\nEvery flag is also " + Prefix + "<FLAG> in the environment, in capitals and with _ for -.\n")
}
