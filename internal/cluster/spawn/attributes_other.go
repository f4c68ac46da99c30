//go:build !linux

package spawn

import "syscall"

func attributes() *syscall.SysProcAttr { return nil }
