package kernel

import (
	mathbits "math/bits"
	"unsafe"
)

// A Product is the matrix product of A, Rows × Depth, and B, Depth × 16·Panels.
// No count may be zero.
type Product struct {
	Rows, Depth, Panels int

	// A(i, k) lies at i·ARow + k/16·AGroup + k%16. That describes both a
	// row-major matrix (AGroup = 16) and panels read across their lanes (ARow = 16).
	A            []float32
	ARow, AGroup int

	// B(k, j) lies at j/16·BPanel + k·16 + j%16.
	B      []float32
	BPanel int
}

// Products are a set's matrix products in one precision.
type Products struct {
	// PeakLoop runs multiply-adds as fast as the core can and returns the count
	// of operations. The portable set has none.
	PeakLoop func(turns int) (flops int)

	tiles [tileRows][]tile
}

// Multiply sets c, laid out like B with panels cPanel apart, to A·B plus a bias
// for each row. A nil bias is zero.
func (s *Products) Multiply(c []float32, cPanel int, bias []float32, p *Product) {
	_ = c[Shape{p.Panels, p.Rows, cPanel}.last()]
	if bias != nil {
		_ = bias[p.Rows-1]
	}
	s.product(p, tileArgs{c: unsafe.Pointer(&c[0]), cRow: Lanes * word, cPanel: cPanel * word}, bias, false)
}

// Accumulate rounds scale·A·B to integers and adds them to c, whose rows are
// cRow apart. It returns the bits of the largest magnitude in A·B, taken before
// scaling; these order as unsigned integers, with NaN above infinity.
func (s *Products) Accumulate(c []int32, cRow int, scale float32, p *Product) (peak uint32) {
	_ = c[Shape{p.Rows, p.Panels, cRow}.last()]
	return s.product(p, tileArgs{c: unsafe.Pointer(&c[0]), cRow: cRow * word, cPanel: Lanes * word, scale: scale}, nil, true)
}

const (
	tileRows = 6 // the tallest tile that the generator writes
	word     = 4 // bytes in a float32 or an int32
)

// A tile computes some rows of a product for a run of groups of panels.
type tile struct {
	panels               int // in a group
	multiply, accumulate func(tileArgs) uint32
}

// tileArgs has its strides in bytes. The generator knows its layout.
type tileArgs struct {
	a, b, c, bias                      unsafe.Pointer
	aRow, aGroup, bPanel, cRow, cPanel int
	rows, depth, count                 int
	scale                              float32
}

var noBias [sparsePanels * Lanes]float32

// product covers the output with tiles. A strip of A stays in the first-level cache while B streams past it.
func (s *Products) product(p *Product, t tileArgs, bias []float32, accumulate bool) (peak uint32) {
	_ = p.A[(p.Rows-1)*p.ARow+(p.Depth-1)/Lanes*p.AGroup+(p.Depth-1)%Lanes]
	_ = p.B[Shape{p.Panels, p.Depth, p.BPanel}.last()]
	t.aRow, t.aGroup, t.bPanel, t.depth = p.ARow*word, p.AGroup*word, p.BPanel*word, p.Depth
	t.bias = unsafe.Pointer(&noBias)
	c := t.c
	for row := 0; row < p.Rows; row += t.rows {
		t.rows = min(p.Rows-row, tileRows)
		if left := p.Rows - row; left > tileRows && left < 2*tileRows {
			t.rows = (left + 1) / 2 // a very short tile would wait on its own results
		}
		t.a = unsafe.Pointer(&p.A[row*p.ARow])
		if bias != nil {
			t.bias = unsafe.Pointer(&bias[row])
		}
		panel := 0
		for _, kernel := range s.tiles[t.rows-1] {
			if p.Panels-panel < kernel.panels {
				continue
			}
			t.count = (p.Panels - panel) >> mathbits.TrailingZeros(uint(kernel.panels)) // a division would show
			t.b, t.c = unsafe.Pointer(&p.B[panel*p.BPanel]), unsafe.Add(c, row*t.cRow+panel*t.cPanel)
			if accumulate {
				peak = max(peak, kernel.accumulate(t))
			} else {
				kernel.multiply(t)
			}
			panel += t.count * kernel.panels
		}
	}
	return peak
}
