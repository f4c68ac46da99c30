package kernel

import "golang.org/x/sys/cpu"

// Both sets share the kernels of across_amd64.s, which move data and gain little from width.
func vectorSets() []*Set {
	avx2 := cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1
	avx512 := avx2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ
	var bf16 *BF16
	if avx512 && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512BF16 {
		bf16 = &BF16{Products{peakLoopBF16, tilesBF16}, packBF16}
	}
	return []*Set{
		{"avx512", avx512, Products{peakLoopAVX512, tilesAVX512}, bf16, lanewiseAVX512, transposeAVX2, sumRowsAVX2, sparseTilesAVX512, maskAVX2},
		{"avx2", avx2, Products{peakLoopAVX2, tilesAVX2}, nil, lanewiseAVX2, transposeAVX2, sumRowsAVX2, sparseTilesAVX2, maskAVX2},
	}
}

func packBF16(dst, first, second []float32, vectors, step int, order *[2 * Lanes]uint16)

func transposeAVX2(dst, src []float32, d, s Walk, blocks int)

func sumRowsAVX2(shape Shape, sums []int32, x []float32, scale float32) uint32

func maskAVX2(values []float32, masks []uint64, a []float32, aRow, aGroup, groups int)
