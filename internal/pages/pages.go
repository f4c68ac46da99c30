// Package pages allocates the vectors that every step passes over.
package pages

import "unsafe"

// large is about half of a core's own cache.
const large = 512 << 10

// Make returns n zeros, on huge pages if they are many and the system has any. Small
// pages fall unevenly on the cache's sets and overflow the TLB, which costs a wide network 5%.
func Make[T float32 | int32](n int) []T {
	x := make([]T, n)
	if size := uintptr(n) * unsafe.Sizeof(x[0]); size >= large {
		advise(unsafe.Pointer(&x[0]), size)
	}
	return x
}
