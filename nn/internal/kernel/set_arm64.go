package kernel

// Go requires NEON of every arm64 CPU.
func vectorSets() []*Set {
	return []*Set{{"neon", true, Products{peakLoopNEON, tilesNEON}, nil, lanewiseNEON, transposeNEON, sumRowsNEON, nil, nil}}
}

func transposeNEON(dst, src []float32, d, s Walk, blocks int)

func sumRowsNEON(shape Shape, sums []int32, x []float32, scale float32) uint32
