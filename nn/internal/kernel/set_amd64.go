package kernel

import "golang.org/x/sys/cpu"

// Both sets share the two kernels of across_amd64.s, which move data and gain little from width.
func vectorSets() []*Set {
	avx2 := cpu.X86.HasAVX2 && cpu.X86.HasFMA
	avx512 := avx2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ
	return []*Set{
		{"avx512", avx512, peakLoopAVX512, lanewiseAVX512, tilesAVX512, transposeAVX2, sumRowsAVX2},
		{"avx2", avx2, peakLoopAVX2, lanewiseAVX2, tilesAVX2, transposeAVX2, sumRowsAVX2},
	}
}

func transposeAVX2(dst, src []float32, d, s Walk, blocks int)

func sumRowsAVX2(shape Shape, sums []int32, x []float32, scale float32) uint32
