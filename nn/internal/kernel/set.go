package kernel

// A Set is the kernels of one instruction set. Its methods panic rather than
// reach outside the slices that they are given.
type Set struct {
	Name      string
	Supported bool // by this CPU

	Products
	BF16 *BF16 // nil unless the set, on this CPU, has it

	lanewise
	transpose func(dst, src []float32, d, s Walk, blocks int)
	sumRows   func(shape Shape, sums []int32, x []float32, scale float32) uint32

	// These are nil unless the set skips zeros.
	sparseTiles []sparseTile // by their count of panels, from 1
	mask        func(values []float32, masks []uint64, a []float32, aRow, aGroup, groups int)
}

// Portable is plain Go. It defines what the other sets must compute.
var Portable = &Set{
	Name:      "portable",
	Supported: true,
	Products:  portableProducts(false),
	BF16:      portableBF16,
	lanewise:  lanewisePortable,
	transpose: transposePortable,
	sumRows:   sumRowsPortable,
}

// Sets lists every set built for this architecture, fastest first.
var Sets = append(vectorSets(), Portable)
