//go:build unix && !linux

package cli

import (
	"runtime/debug"
	"syscall"
)

// abortOnCrash makes a crash end the process with SIGABRT and no core, as on Linux.
func abortOnCrash() {
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // lowering a limit cannot fail
	debug.SetTraceback("crash")
}
