package cli

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"syscall"

	"golang.org/x/sys/unix"
)

// abortOnCrash makes a panic or a fatal error of the runtime end the process with SIGABRT, since
// Go's own status for those is that of an input error. No core is dumped: it would hold rows and the token.
func abortOnCrash() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // unlike a size limit, this also stops a core that is piped to a program
	debug.SetTraceback("crash")
	if os.Getpid() == 1 {
		os.Exit(runAsChild())
	}
}

// runAsChild runs this command again, passes signals on to it, and returns its status as a shell would.
// The first process of a container cannot be ended by a signal of its own, and Go then exits with 2 after all.
func runAsChild() int {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	program, err := os.Executable()
	child := &exec.Cmd{Path: program, Args: os.Args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Err: err}
	if err := child.Start(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[0], err)
		return 1
	}
	go func() {
		for s := range signals {
			_ = child.Process.Signal(s) // it may have exited
		}
	}()
	_ = child.Wait() // its status says what happened
	if status := child.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return child.ProcessState.ExitCode()
}
