package spawn

import "syscall"

// attributes has the kernel end even a frozen child, which cannot see its pipe close.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
