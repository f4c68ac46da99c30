// Vectors travel as they lie in memory, so big-endian machines are kept out.

//go:build !(mips || mips64 || ppc64 || s390x)

package transport

import (
	"errors"

	"google.golang.org/protobuf/proto"
)

// partBytes keeps far below gRPC's 4 MiB limit on a message, and lets heartbeats through on a slow link.
const partBytes = 128 << 10

// A Sender is a gRPC stream.
type Sender interface{ SendMsg(any) error }

// A Stream is one that goes both ways.
type Stream interface {
	Sender
	RecvMsg(any) error
}

// Send sends a vector in parts, the last of them in the message last, which may be nil. The
// vector must not change until the peer has answered.
func Send(stream Sender, vector []byte, last proto.Message) error {
	for ; len(vector) > partBytes; vector = vector[partBytes:] {
		if err := stream.SendMsg(Outgoing{Part: vector[:partBytes]}); err != nil {
			return err
		}
	}
	return stream.SendMsg(Outgoing{last, vector})
}

// ErrLength reports a vector that is not the length that the run gives it.
var ErrLength = errors.New("a vector has the wrong length")

// An Assembly puts a vector together from its parts.
type Assembly struct {
	Vector []byte // room for the longest
	filled int
}

// Place returns where the next part goes.
func (a *Assembly) Place(length int) ([]byte, error) {
	if length > len(a.Vector)-a.filled {
		return nil, ErrLength
	}
	a.filled += length
	return a.Vector[a.filled-length : a.filled], nil
}

// Started reports whether any of the vector has come.
func (a *Assembly) Started() bool { return a.filled > 0 }

// Finish checks that the vector has a length in bytes, and makes ready for the next.
func (a *Assembly) Finish(length int) error {
	if a.filled != length {
		return ErrLength
	}
	a.filled = 0
	return nil
}

// Receive fills a vector from messages that hold nothing else, which it reads into m.
func Receive(stream Stream, m proto.Message, vector []byte) (err error) {
	for parts := (Assembly{Vector: vector}); err == nil && parts.filled < len(vector); {
		err = stream.RecvMsg(Incoming{m, parts.Place})
	}
	return err
}

// MaxRowsAsked keeps a request for rows far below the limit on a message.
const MaxRowsAsked = 1 << 16

// Gather appends some vectors to one.
func Gather(all []float32, vectors [][]float32) []float32 {
	for _, vector := range vectors {
		all = append(all, vector...)
	}
	return all
}

// Scatter undoes Gather.
func Scatter(vectors [][]float32, all []float32) {
	for _, vector := range vectors {
		all = all[copy(vector, all):]
	}
}
