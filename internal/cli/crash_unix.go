//go:build unix

package cli

import "syscall"

func forbidCoreFiles() { _ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) } // lowering a limit cannot fail
