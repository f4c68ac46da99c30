package kernel

// This file holds two of the kernels that move values across lanes; sparse.go has the third.

// A Walk places a run of 16×16 blocks: the distance between the rows of a block, and between blocks.
type Walk struct {
	Row, Block int
}

func (w Walk) last(blocks int) int {
	return Shape{blocks, 1, w.Block}.last() + (Lanes-1)*w.Row
}

// Transpose writes the transpose of each of src's blocks to dst. There is at least one.
func (s *Set) Transpose(dst []float32, d Walk, src []float32, w Walk, blocks int) {
	_, _, _ = dst[d.last(blocks)], src[w.last(blocks)], src[blocks-1]
	s.transpose(dst, src, d, w, blocks)
}

func transposePortable(dst, src []float32, d, s Walk, blocks int) {
	for block := range blocks {
		for i := range Lanes {
			for j := range Lanes {
				dst[block*d.Block+j*d.Row+i] = src[block*s.Block+i*s.Row+j]
			}
		}
	}
}

// SumRows totals each unit of x over all rows, and rounds, adds and reports the
// totals as Accumulate does. It adds panels in order, then folds the lanes in halves.
func (s *Set) SumRows(shape Shape, sums []int32, x []float32, scale float32) (peak uint32) {
	_, _ = x[shape.last()], sums[shape.Units-1]
	return s.sumRows(shape, sums, x, scale)
}

func sumRowsPortable(shape Shape, sums []int32, x []float32, scale float32) (peak uint32) {
	for unit := range shape.Units {
		var total [Lanes]float32
		for panel := range shape.Panels {
			for lane := range total {
				total[lane] += x[panel*shape.Stride+unit*Lanes+lane]
			}
		}
		for half := Lanes / 2; half > 0; half /= 2 {
			for lane := range half {
				total[lane] += total[lane+half]
			}
		}
		peak = max(peak, RoundAndAdd(&sums[unit], total[0], scale))
	}
	return peak
}
