package transport

import (
	"sync"

	"google.golang.org/grpc/mem"
)

// frameBytes is the most that gRPC puts in one HTTP/2 frame.
const frameBytes = 16 << 10

// frames is gRPC's pool of buffers without the clearing of each whole frame, which a read overwrites at once.
type frames struct{ whole *sync.Pool }

var framePool = frames{&sync.Pool{New: func() any { return new(make([]byte, frameBytes)) }}}

func (f frames) Get(length int) *[]byte {
	if length != frameBytes {
		return mem.DefaultBufferPool().Get(length)
	}
	return f.whole.Get().(*[]byte)
}

func (f frames) Put(buffer *[]byte) {
	if len(*buffer) != frameBytes {
		mem.DefaultBufferPool().Put(buffer)
		return
	}
	f.whole.Put(buffer)
}
