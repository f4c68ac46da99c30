//go:build !linux

package wire

import "net"

func eager(c net.Conn) net.Conn { return c }
