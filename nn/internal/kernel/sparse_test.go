package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

// thin makes a share of x zero, and leaves a NaN now and then, which must not be skipped.
func thin(r *rand.Rand, x []float32) {
	share := []float64{0, 0.5, 0.97, 1}[r.IntN(4)]
	for i := range x {
		if r.Float64() < share {
			x[i] = float32(math.Copysign(0, float64(x[i])))
		}
	}
	if r.IntN(8) == 0 {
		x[r.IntN(len(x))] = float32(math.NaN())
	}
}

// The portable set, and any other that skips no zeros, gives the dense product.
func TestSparseProductsAreTheDenseOnes(t *testing.T) {
	agree(t, func(s *Set, r *rand.Rand) (out []uint32) {
		sparse := s.NewSparse()
		for width := 1; width <= 2*sparsePanels+1; width++ {
			for _, groups := range []int{1, 4, 5 + r.IntN(6)} {
				rows, depth := 1+r.IntN(9), groups*Lanes
				p := &Product{Rows: rows, Depth: depth, Panels: width, ARow: Lanes, AGroup: (rows + 1) * Lanes, BPanel: (depth + 1) * Lanes}
				p.A, p.B = normals(r, groups*p.AGroup), normals(r, width*p.BPanel)
				thin(r, p.A)
				sums, accumulate := integers[int32](r, rows*(width+1)*Lanes), s.Accumulate
				if s.SkipsZeros() {
					accumulate = sparse.Accumulate
				}
				peak := float(accumulate(sums, (width+1)*Lanes, 1<<20, p))
				if out = appendFloats(out, []float32{peak}); peak == peak { // a NaN's integer is not defined
					out = appendInts(out, sums)
				}

				rows, panels := width*Lanes, 1+r.IntN(2)
				p = &Product{Rows: rows, Depth: depth, Panels: panels, ARow: depth, AGroup: Lanes, BPanel: (depth + 1) * Lanes}
				p.A, p.B = normals(r, rows*depth), normals(r, panels*p.BPanel)
				thin(r, p.B)
				p.Depth -= r.IntN(Lanes)
				c, bias, multiply := normals(r, panels*(rows+1)*Lanes), [][]float32{nil, normals(r, rows)}[r.IntN(2)], s.Multiply
				if s.SkipsZeros() {
					inPanels := make([]float32, len(p.A))
					for at, x := range p.A {
						inPanels[at/depth/Lanes*depth*Lanes+at%depth*Lanes+at/depth%Lanes] = x
					}
					p.A, p.ARow, multiply = inPanels, depth*Lanes, sparse.Multiply
				}
				multiply(c, (rows+1)*Lanes, bias, p)
				out = appendFloats(out, c)
			}
		}
		return out
	})
}
