package kernel

import "unsafe"

// This file holds the products that skip the zeros of one operand, as ReLU leaves at least half. The other operand's
// vectors are then loaded for each multiply-add, so a tile of them must stay in the first-level cache. A zero times a
// finite number leaves a sum as it was, so the results are those of the dense products, but for the sign of a zero.

const (
	// chunk is the depth that one mask covers.
	chunk = 64

	// sparsePanels is the width of the widest tile: 24 KiB, which leaves room in the smallest such cache.
	sparsePanels = 6
)

// A Sparse is one thread's room for sparse products.
type Sparse struct {
	set         *Set
	rows, depth int       // of the sparse operand, whose depth is in whole vectors
	values      []float32 // by chunk, row, and place in the chunk
	masks       []uint64  // by chunk and row: the places that are not zero
	sums        []float32 // one tile's, row by row
	args        sparseArgs
}

// SkipsZeros reports whether the set has a [Sparse].
func (s *Set) SkipsZeros() bool { return s.sparseTiles != nil }

// NewSparse returns one that is empty, and grows to the largest operand that it is given.
func (s *Set) NewSparse() *Sparse { return &Sparse{set: s} }

func (s *Sparse) fit(rows, depth int) {
	s.rows, s.depth = rows, depth
	if n := (depth + chunk - 1) / chunk * rows; n > len(s.masks) {
		s.values, s.masks = Aligned(n*chunk), make([]uint64, n)
	}
	if n := rows * sparsePanels * Lanes; n > len(s.sums) {
		s.sums = Aligned(n)
	}
}

// Multiply is [Products.Multiply] for a sparse B. A is in panels too: A(i, k) lies at i/16·ARow + k·16 + i%16.
// Every operand must have room for whole vectors of rows and of depth. The rows that only pad c are overwritten.
func (s *Sparse) Multiply(c []float32, cPanel int, bias []float32, p *Product) {
	s.fit(p.Panels*Lanes, Vectors(p.Depth)*Lanes)
	for k := 0; k < s.depth; k += chunk {
		values := s.values[k*s.rows:]
		for i := 0; i < min(chunk, s.depth-k); i += Lanes {
			s.set.Transpose(values[i:], Walk{chunk, Lanes * chunk}, p.B[(k+i)*Lanes:], Walk{Lanes, p.BPanel}, p.Panels)
		}
		s.mask(k, values, chunk, Lanes)
	}
	last := (s.depth - 1) / chunk
	for i := range s.rows { // B's padding may be an earlier product's, of 0 times infinity
		s.masks[last*s.rows+i] &= 1<<(p.Depth-last*chunk) - 1
	}
	s.eachTile(bias, p.A, p.ARow, Vectors(p.Rows), func(first, width int, t *sparseArgs) {
		s.set.sparseTiles[width-1].multiply(*t)
		for panel := range p.Panels {
			s.set.Transpose(c[panel*cPanel+first*Lanes*Lanes:], Walk{Lanes, Lanes * Lanes}, s.sums[panel*Lanes*width*Lanes:], Walk{width * Lanes, Lanes}, width)
		}
	})
}

// Accumulate is [Products.Accumulate] for a sparse A, whose depth is in whole vectors.
func (s *Sparse) Accumulate(c []int32, cRow int, scale float32, p *Product) (peak uint32) {
	_ = c[Shape{p.Rows, p.Panels, cRow}.last()]
	s.fit(p.Rows, p.Depth)
	for k := 0; k < s.depth; k += chunk {
		s.mask(k, p.A[k/Lanes*p.AGroup:], p.ARow, p.AGroup)
	}
	s.eachTile(nil, p.B, p.BPanel, p.Panels, func(first, width int, t *sparseArgs) {
		t.c, t.cRow, t.scale = unsafe.Pointer(&c[first*Lanes]), cRow*word, scale
		peak = max(peak, s.set.sparseTiles[width-1].accumulate(*t))
	})
	return peak
}

// mask takes the values and masks of the chunk at depth k from a, which is laid out as a Product's A.
func (s *Sparse) mask(k int, a []float32, aRow, aGroup int) {
	groups := Vectors(min(chunk, s.depth-k))
	_ = a[(s.rows-1)*aRow+Shape{groups, 1, aGroup}.last()]
	s.set.mask(s.values[k*s.rows:][:s.rows*chunk], s.masks[k/chunk*s.rows:][:s.rows], a, aRow, aGroup, groups)
}

// eachTile multiplies the masked operand by a dense one, laid out as a Product's B, a few panels
// at a time. It leaves their last chunk to finish, with arguments that would put the outputs in sums.
func (s *Sparse) eachTile(bias, b []float32, bPanel, panels int, finish func(first, width int, t *sparseArgs)) {
	_ = b[Shape{panels, s.depth, bPanel}.last()]
	t := &s.args
	*t = sparseArgs{bPanel: bPanel * word, aheadRow: min(chunk*Lanes/s.rows, Lanes) * word, rows: s.rows}
	for first, left := 0, (panels-1)/sparsePanels+1; left > 0; left-- {
		width := (panels - first) / left // a very narrow tile would wait on its own results
		t.from, t.fromRow = unsafe.Pointer(&noBias), 0
		if bias != nil {
			t.from = unsafe.Pointer(&bias[first*Lanes:][:width*Lanes][0])
		}
		t.c, t.cRow = unsafe.Pointer(&s.sums[0]), width*Lanes*word
		for k := 0; ; k += chunk {
			t.values, t.masks = unsafe.Pointer(&s.values[k*s.rows]), unsafe.Pointer(&s.masks[k/chunk*s.rows])
			t.b = unsafe.Pointer(&b[first*bPanel+k*Lanes])
			if k+chunk >= s.depth {
				break
			}
			t.ahead = unsafe.Add(t.b, chunk*Lanes*word)
			s.set.sparseTiles[width-1].multiply(*t)
			t.from, t.fromRow = t.c, t.cRow
		}
		t.ahead = unsafe.Pointer(&b[(first+width)%panels*bPanel])
		finish(first, width, t)
		first += width
	}
}

// A sparseTile takes every row of the sparse operand through one chunk of some panels.
type sparseTile struct{ multiply, accumulate func(sparseArgs) uint32 }

// sparseArgs has its strides in bytes. Sums start as from has them, and the next
// tile, at ahead, is prefetched a little with each row. The generator knows the layout.
type sparseArgs struct {
	values, masks, b, ahead, from, c      unsafe.Pointer
	bPanel, aheadRow, fromRow, cRow, rows int
	scale                                 float32
}
