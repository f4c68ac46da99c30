package transport

import (
	"cmp"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// lookFor is how long a reader keeps looking before it sleeps. Sleeping and waking
// cost a large part of that, and twice a step they would be most of a small network's.
const lookFor = 250 * time.Microsecond

// An eagerConn is a socket that answers quickly.
//
// Its system calls never block, so they are made without telling the scheduler,
// which would wake its monitor thread at the first of each step.
type eagerConn struct {
	net.Conn
	socket syscall.RawConn
	slow   bool // the last wait far outlasted lookFor, so the next probably will
}

// reading counts the calls of Read in progress. They look only while each can have
// a thread, since the scheduler does not poll for sleepers while any goroutine can run.
var reading atomic.Int32

func eager(c net.Conn) net.Conn {
	if tcp, ok := c.(*net.TCPConn); ok {
		if socket, err := tcp.SyscallConn(); err == nil {
			return &eagerConn{Conn: c, socket: socket}
		}
	}
	return c
}

// transfers orders each write before every later read, as package syscall does for the race detector. Without
// it, a buffer that is reused once another connection has vouched for its arrival would look like a race.
var transfers atomic.Uint32

func transfer(call, socket uintptr, p []byte) (int, error) {
	transfers.Add(1)
	defer transfers.Load()
	for {
		n, _, errno := unix.RawSyscall(call, socket, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		if errno == 0 {
			return int(n), nil
		} else if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// Read is for one goroutine at a time.
func (c *eagerConn) Read(p []byte) (n int, err error) {
	began, waited := time.Now(), false
	crowded := int(reading.Add(1)) > runtime.GOMAXPROCS(0)
	defer reading.Add(-1)
	closed := c.socket.Read(func(socket uintptr) bool {
		for {
			if n, err = transfer(unix.SYS_READ, socket, p); err != unix.EAGAIN { //nolint:errorlint // never wrapped
				return true
			}
			if waited = true; c.slow || crowded || time.Since(began) > lookFor {
				return false
			}
			// Whoever must act before anything can come may be waiting for this thread, or for its core.
			runtime.Gosched()
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		}
	})
	if waited {
		c.slow = time.Since(began) > 4*lookFor
	}
	if err = cmp.Or(closed, err); err == nil && n == 0 && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (c *eagerConn) Write(p []byte) (written int, err error) {
	closed := c.socket.Write(func(socket uintptr) bool {
		for err = nil; err == nil && written < len(p); {
			var n int
			n, err = transfer(unix.SYS_WRITE, socket, p[written:])
			written += n
		}
		return err != unix.EAGAIN //nolint:errorlint // never wrapped
	})
	return written, cmp.Or(closed, err)
}
