package features

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/nn"
)

// A Binder holds what binding needs of an encoding, for a caller with many tables. It is safe for concurrent use.
type Binder struct {
	*Encoding
	Layout    nn.Layout
	columns   int   // that the numbers read
	sources   []int // for each number, its column
	positions []position
}

// A position is where a category goes.
type position struct {
	cell    int // in a row
	first   int // the input or embedded value of its first label
	indexes map[string]int32
}

// Binder prepares the encoding, which must not change afterwards.
func (e *Encoding) Binder() *Binder {
	b := &Binder{Encoding: e}
	_, b.Layout = e.Shape()
	for i := range e.Numbers {
		if e.startsColumn(i) {
			b.columns++
		}
		b.sources = append(b.sources, b.columns-1)
	}
	hot, embedded := position{cell: len(e.Numbers), first: b.Layout.Dense()}, position{cell: len(e.Numbers) + b.Layout.Categories}
	for _, c := range e.Categories {
		next := &hot
		if c.Embedded {
			next = &embedded
		}
		b.positions = append(b.positions, position{next.cell, next.first, indexes(c.Values)})
		next.cell, next.first = next.cell+1, next.first+c.inputs()
	}
	return b
}

// A Binding encodes the rows of one table. It is safe for concurrent use.
type Binding struct {
	Binder
	numbers, categories []*table.Column
	inputs              [][]float32 // for each category, the input or embedded value of each code's slot, or -1
}

// Bind takes the columns that Wants lists.
func (e *Encoding) Bind(columns []*table.Column) *Binding { return e.Binder().Bind(columns) }

// Bind takes the columns that Wants lists.
func (b *Binder) Bind(columns []*table.Column) *Binding {
	bound := &Binding{*b, columns[:b.columns], columns[b.columns:][:len(b.positions)], make([][]float32, len(b.positions))}
	for i, p := range b.positions {
		c := &b.Categories[i]
		found := c.Match.lookup(bound.categories[i], p.indexes)
		inputs := make([]float32, len(found))
		for j, index := range found {
			if index >= 0 {
				index += int32(p.first)
			}
			inputs[j] = float32(index)
		}
		if c.Flag {
			inputs[slot(table.Missing)] = float32(p.first + len(c.Values))
		}
		bound.inputs[i] = inputs
	}
	return bound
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
		n, column, place := &b.Numbers[i], b.numbers[b.sources[i]].Numbers, cells[i:]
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
		hot, inputs := cells[b.positions[i].cell:], b.inputs[i]
		for j, row := range rows {
			hot[starts[j]] = inputs[slot(column.Codes[row])]
		}
	}
}

// Unseen reports whether a row's value of a category has no input.
func (b *Binding) Unseen(category, row int) bool {
	code := b.categories[category].Codes[row]
	return code != table.Missing && b.inputs[category][slot(code)] < 0
}

// CountUnseen adds, for each category, the cells whose value has no input.
func (b *Binding) CountUnseen(counts []int) {
	for i, column := range b.categories {
		if !slices.Contains(b.inputs[i][slot(0):], -1) && !column.Overflowed {
			continue
		}
		for row := range column.Codes {
			if b.Unseen(i, row) {
				counts[i]++
			}
		}
	}
}

// Cells returns, for each column that Wants lists, the places in a row of the cells that come from it.
func (b *Binding) Cells() (cells [][]int) {
	for i := range b.Numbers {
		if b.startsColumn(i) {
			cells = append(cells, nil)
		}
		cells[len(cells)-1] = append(cells[len(cells)-1], i)
	}
	for _, p := range b.positions {
		cells = append(cells, []int{p.cell})
	}
	return cells
}
