// Package kernel is the arithmetic under nn, in several instruction sets that
// agree to the bit.
//
// Rows of a table travel in panels of 16. A panel holds one vector per unit,
// with one lane per row, so a layer of 4 units fills the registers as well as a
// layer of 4,000 and nothing is ever reduced across lanes, except by SumRows in
// one fixed order. Every output of a matrix product is a single chain of fused
// multiply-adds in order of depth, so the shape of a tile cannot change it.
package kernel

import "unsafe"

//go:generate go run ./gen

// Lanes is the number of rows in a panel.
const Lanes = 16

// Vectors returns the number of vectors that n values fill.
func Vectors(n int) int { return (n + Lanes - 1) / Lanes }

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

// Aligned returns zeros that start on a cache line, so that no vector straddles two.
func Aligned(n int) []float32 {
	x := NewVector[float32](n + Lanes)
	return x[-uintptr(unsafe.Pointer(&x[0]))/word%Lanes:][:n]
}

// A Shape lays out a matrix: the value of a row's unit lies at
// row/Lanes·Stride + unit·Lanes + row%Lanes. No count may be zero.
type Shape struct {
	Panels, Units, Stride int
}

// last is the index of the last value, or negative if the shape is empty.
func (s Shape) last() int {
	if s.Panels < 1 || s.Units < 1 {
		return -1
	}
	return (s.Panels-1)*s.Stride + s.Units*Lanes - 1
}
