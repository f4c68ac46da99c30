package features

import (
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/nn"
)

// A Binding encodes the rows of one table. It is safe for concurrent use.
type Binding struct {
	*Encoding
	Layout              nn.Layout
	numbers, categories []*table.Column // one for each of the encoding's
	inputs              [][]float32     // for each category, the input or embedded value of each code's slot, or -1
	places              []int           // for each category, its cell in a row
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
	type position struct{ cell, index int }
	hot, embedded := position{len(e.Numbers), b.Layout.Dense()}, position{len(e.Numbers) + b.Layout.Categories, 0}
	for i, c := range e.Categories {
		next := &hot
		if c.Embedded {
			next = &embedded
		}
		first := next.index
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
		b.inputs, b.places = append(b.inputs, inputs), append(b.places, next.cell)
		*next = position{next.cell + 1, first + c.inputs()}
	}
	return b
}

// strip is the rows whose cells stay in the first-level cache while each column in turn is written.
const strip = 64

// Encode writes the cells of each of rows, all but the weight and the target, at the index in cells that starts gives it.
func (b *Binding) Encode(cells []float32, starts, rows []int32) {
	for ; len(rows) > strip; starts, rows = starts[strip:], rows[strip:] {
		b.encodeStrip(cells, starts[:strip], rows[:strip])
	}
	b.encodeStrip(cells, starts[:len(rows)], rows)
}

func (b *Binding) encodeStrip(cells []float32, starts, rows []int32) {
	for i := range b.Numbers {
		n, column, place := &b.Numbers[i], b.numbers[i].Numbers, cells[i:]
		inverse, impute := 1/n.Scale, !n.Flag // a flagged cell stays NaN, for the network's side to flag and fill
		for j, row := range rows {
			x := n.Part.of(column[row])
			if impute && x != x {
				x = n.Fill
			}
			place[starts[j]] = n.cell(x, inverse)
		}
	}
	for i, column := range b.categories {
		hot, inputs := cells[b.places[i]:], b.inputs[i]
		for j, row := range rows {
			hot[starts[j]] = inputs[slot(column.Codes[row])]
		}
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
