package coordinator

import (
	"runtime"
	"runtime/debug"
)

// keepHeapSmall lets the heap grow by a tenth between collections, where Go would let it
// double: it is mostly large arrays without pointers, which are cheap to mark. A ballast,
// never touched and so never resident, keeps a small heap from being collected at every turn.
func keepHeapSmall() (restore func()) {
	ballast, before := make([]byte, 32<<20), debug.SetGCPercent(10)
	return func() {
		debug.SetGCPercent(before)
		runtime.KeepAlive(ballast)
	}
}
