package kernel

// A Set is the kernels of one instruction set. Its methods panic rather than
// reach outside the slices that they are given.
type Set struct {
	Name      string
	Supported bool // by this CPU

	// PeakLoop runs multiply-adds as fast as the core can and returns the count
	// of operations. The portable set has none.
	PeakLoop func(turns int) (flops int)

	lanewise
	tiles     [tileRows][]tile
	transpose func(dst, src []float32, d, s Walk, blocks int)
	sumRows   func(shape Shape, sums []int32, x []float32, scale float32) uint32
}

// Portable is plain Go. It defines what the other sets must compute.
var Portable = &Set{
	Name:      "portable",
	Supported: true,
	lanewise:  lanewisePortable,
	tiles:     portableTiles(),
	transpose: transposePortable,
	sumRows:   sumRowsPortable,
}

// Sets lists every set built for this architecture, fastest first.
var Sets = append(vectorSets(), Portable)
