package kernel

import "unsafe"

// largeVector is about half of a core's own cache.
const largeVector = 512 << 10

// NewVector returns n zeros, on huge pages if they are many and the system has any. Small
// pages fall unevenly on the cache's sets and overflow the TLB, which costs a wide network 5%.
func NewVector[T float32 | int32](n int) []T {
	x := make([]T, n)
	if size := uintptr(n) * unsafe.Sizeof(x[0]); size >= largeVector {
		adviseHugePages(unsafe.Pointer(&x[0]), size)
	}
	return x
}
