// Package spawn starts local workers.
//
// A child gets the token on its standard input, where no process listing shows
// it, and exits when that pipe closes, so it cannot outlive its parent.
package spawn

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
)

// Verb is the first argument that makes the coordinator command a spawned worker.
const Verb = "spawned-worker"

// Attach is for a child. It returns the token, and ends the process when the parent has gone.
func Attach() (token.Token, error) {
	stdin := bufio.NewReader(os.Stdin)
	line, _ := stdin.ReadString('\n') // Parse refuses what is cut short
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		os.Exit(0)
	}()
	return token.Parse(line, "the coordinator")
}

// A Group is some running workers.
type Group struct {
	children []*exec.Cmd
	running  atomic.Int32
	exited   sync.WaitGroup
}

// Start starts n workers. The caller stops the group even on an error.
func Start(n int, command []string, t token.Token) (*Group, error) {
	g := &Group{}
	for range n {
		child := exec.Command(command[0], command[1:]...)
		child.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCKSTEP_") }) // those are the parent's options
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
