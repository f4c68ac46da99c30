//go:build !(mips || mips64 || ppc64 || s390x)

package wire

import (
	"errors"
	"unsafe"
)

// partBytes keeps far below gRPC's 4 MiB limit on a message, and lets heartbeats through on a slow link.
const partBytes = 256 << 10

// Bytes views a vector as it travels. The build constraint keeps big-endian machines out.
func Bytes[T float32 | float64 | int32](vector []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(vector))), len(vector)*int(unsafe.Sizeof(T(0))))
}

// Send calls send for each part of a vector, or once if the vector is empty.
func Send(vector []byte, send func(part []byte, last bool) error) error {
	for ; len(vector) > partBytes; vector = vector[partBytes:] {
		if err := send(vector[:partBytes], false); err != nil {
			return err
		}
	}
	return send(vector, true)
}

// ErrLength reports a vector that is not the length that the run gives it.
var ErrLength = errors.New("a vector has the wrong length")

// An Assembly puts a vector together from its parts.
type Assembly struct {
	Vector []byte
	filled int
}

// Add appends a part.
func (a *Assembly) Add(part []byte) error {
	if len(part) > len(a.Vector)-a.filled {
		return ErrLength
	}
	a.filled += copy(a.Vector[a.filled:], part)
	return nil
}

// Started reports whether any of the vector has come.
func (a *Assembly) Started() bool { return a.filled > 0 }

// Finish checks that the vector is whole and makes ready for the next.
func (a *Assembly) Finish() error {
	if a.filled != len(a.Vector) {
		return ErrLength
	}
	a.filled = 0
	return nil
}

// MaxRowsAsked keeps a request for rows far below the limit on a message.
const MaxRowsAsked = 1 << 16
