package cli

import (
	"runtime"
	"runtime/debug"
)

// KeepHeapSmall lets the heap grow by a tenth between collections, where Go would let it
// double: it is mostly large arrays without pointers, which are cheap to mark. A ballast,
// never touched and so never resident, keeps a small heap from being collected at every turn.
func KeepHeapSmall() (end func()) {
	ballast := make([]byte, 32<<20)
	debug.SetGCPercent(10)
	return func() { runtime.KeepAlive(ballast) }
}
