package features

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/nn"
)

// A Binding encodes the rows of one table. It is safe for concurrent use.
type Binding struct {
	*Encoding
	Layout              nn.Layout
	numbers, categories []*table.Column // one for each of the encoding's
	inputs              [][]float32     // for each category, the input of each code's slot, or -1
}

// Bind takes the columns that Wants lists.
func (e *Encoding) Bind(columns []*table.Column) *Binding {
	b, next := &Binding{Encoding: e}, 0
	_, b.Layout = e.Shape()
	for i := range e.Numbers {
		if e.startsColumn(i) {
			next++
		}
		b.numbers = append(b.numbers, columns[next-1])
	}
	b.categories = columns[next:][:len(e.Categories)]
	first := b.Layout.Dense()
	for i, c := range e.Categories {
		var inputs []float32
		for _, index := range c.Match.lookup(b.categories[i], c.Values) {
			if index >= 0 {
				index += int32(first)
			}
			inputs = append(inputs, float32(index))
		}
		if c.Flag {
			inputs[slot(table.Missing)] = float32(first + len(c.Values))
		}
		b.inputs, first = append(b.inputs, inputs), first+c.inputs()
	}
	return b
}

// strip is the rows whose cells stay in the first-level cache while each column in turn is written.
const strip = 64

// Encode writes the cells of each of rows, all but the target, at the index in cells that starts gives it.
func (b *Binding) Encode(cells []float32, starts, rows []int32) {
	for ; len(rows) > strip; starts, rows = starts[strip:], rows[strip:] {
		b.encodeStrip(cells, starts[:strip], rows[:strip])
	}
	b.encodeStrip(cells, starts[:len(rows)], rows)
}

func (b *Binding) encodeStrip(cells []float32, starts, rows []int32) {
	var room [strip]float64
	x, ramp, flags, flag := room[:len(rows)], len(b.Numbers), len(b.Numbers)+len(b.Layout.Ramps), 0
	for i := range b.Numbers {
		n, column := &b.Numbers[i], b.numbers[i].Numbers
		flagCells, bit := cells[flags+flag/nn.FlagsPerCell:], float32(int(1)<<(flag%nn.FlagsPerCell))
		if n.Flag && bit == 1 {
			for _, start := range starts {
				flagCells[start] = 0
			}
		}
		for j, row := range rows {
			if x[j] = n.Part.of(column[row]); x[j] != x[j] {
				if x[j] = n.Fill; n.Flag {
					flagCells[starts[j]] += bit
				}
			}
		}
		if n.Flag {
			flag++
		}
		n.scale(cells[i:], starts, x, b.Clip)
		if len(n.Edges) > 0 {
			n.position(cells[ramp:], starts, x)
			ramp++
		}
	}
	for i, column := range b.categories {
		hot, inputs := cells[b.Layout.Width()-1-len(b.categories)+i:], b.inputs[i]
		for j, row := range rows {
			hot[starts[j]] = inputs[slot(column.Codes[row])]
		}
	}
}

// largest bounds a scaled number, so that one wild cell cannot overflow float32 inside the network.
const largest = 1e15

// scale subtracts in float64, so that large numbers keep their differences.
func (n *Number) scale(cells []float32, starts []int32, x []float64, clip float64) {
	inverse, bend := 1/n.Scale, float32(0)
	if clip > 0 {
		bend = float32(1 / (clip * clip))
	}
	for j, start := range starts {
		z := float32((x[j] - n.Center) * inverse)
		if z > largest || z < -largest {
			z = float32(math.Copysign(largest, float64(z)))
		}
		cells[start] = z / float32(math.Sqrt(float64(1+float32(z*z*bend))))
	}
}

// position counts the bins below each x, with the part of the one that it is in.
// It searches for all rows together and without branches, which would be mispredicted.
func (n *Number) position(cells []float32, starts []int32, x []float64) {
	var room [strip]int
	edges, bins := n.Edges, room[:len(x)]
	for size := len(edges) - 1; size > 1; size -= size / 2 {
		half := size / 2
		for j, v := range x {
			above := 0
			if v >= edges[bins[j]+half] {
				above = 1
			}
			bins[j] += above * half
		}
	}
	for j, bin := range bins {
		share := (x[j] - edges[bin]) / (edges[bin+1] - edges[bin])
		if share < 0 {
			share = 0
		} else if share > 1 {
			share = 1
		}
		cells[starts[j]] = float32(float64(bin) + share)
	}
}

// CountUnseen adds, for each category, the cells whose value has no input.
func (b *Binding) CountUnseen(counts []int) {
	for i, column := range b.categories {
		for _, code := range column.Codes {
			if code != table.Missing && b.inputs[i][slot(code)] < 0 {
				counts[i]++
			}
		}
	}
}
