// Package spawn starts local workers as copies of the running program.
//
// A child gets the token on its standard input, where no process listing shows
// it, and exits when that pipe closes, so it cannot outlive its parent.
package spawn

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/token"
	"github.com/lockstep-train/lockstep/worker"
)

const verb = "spawned-worker"

// IsChild reports whether this process should run Child.
func IsChild() bool { return len(os.Args) > 1 && os.Args[1] == verb }

// Child is the command of a spawned worker. It says nothing unless it fails.
func Child() *cobra.Command {
	var o worker.Options
	cmd := &cobra.Command{Use: verb, RunE: func(*cobra.Command, []string) error {
		stdin := bufio.NewReader(os.Stdin)
		line, _ := stdin.ReadString('\n') // Parse refuses what is cut short
		t, err := token.Parse(line, "the coordinator")
		if err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(io.Discard, stdin)
			os.Exit(0)
		}()
		signal.Ignore(os.Interrupt, syscall.SIGHUP) // these reach the whole group, and are the parent's to act on
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		o.Token, o.Stay = &t, true
		o.CPU.Confine()
		return worker.Run(ctx, o, console.New(io.Discard))
	}}
	o.Flags(cmd.Flags())
	cli.LogFlag(cmd.Flags(), new(console.Format)) // for the error that ends it
	return cmd
}

// A Group is some running workers.
type Group struct {
	children []*exec.Cmd
	running  atomic.Int32
	exited   sync.WaitGroup
}

// Start starts n workers. The caller stops the group even on an error.
func Start(n int, join string, t token.Token, cpu cli.CPU, format console.Format) (*Group, error) {
	g := &Group{}
	program, err := os.Executable()
	if err != nil {
		return g, err
	}
	for range n {
		child := exec.Command(program, verb, "--join", join, "--threads", fmt.Sprint(cpu.Threads), "--kernels", cpu.Kernels, "--log-format", string(cmp.Or(format, console.Text)))
		child.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, cli.Prefix) })
		child.Stderr, child.SysProcAttr = os.Stderr, attributes()
		stdin, err := child.StdinPipe()
		if err != nil {
			return g, err
		}
		if err := child.Start(); err != nil {
			return g, err
		}
		g.children = append(g.children, child)
		g.running.Add(1)
		g.exited.Go(func() {
			_ = child.Wait() // the coordinator reports a lost worker
			g.running.Add(-1)
		})
		if _, err := fmt.Fprintln(stdin, t.Reveal()); err != nil {
			return g, err
		}
	}
	return g, nil
}

// Running counts the workers that have not exited.
func (g *Group) Running() int { return int(g.running.Load()) }

// Stop ends the workers, which hold nothing that needs saving.
func (g *Group) Stop() {
	for _, child := range g.children {
		_ = child.Process.Kill() // it may have exited already
	}
	g.exited.Wait()
}
