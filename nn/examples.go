package nn

import (
	"fmt"
	"slices"
)

// A Layout says how a row's cells stand for a network's inputs. The cells are the
// numbers, the categories, the lookups, the weight if there is one, and the target.
// The inputs are the numbers, what the expansions add, those that the categories
// choose from, and what the network's [Embedding] makes.
type Layout struct {
	Numbers    int
	Expansions []Expansion

	// Embedded sends the expansions' bins through the network's embedding, or nowhere
	// if it has none for numbers. Otherwise each bin is an input.
	Embedded bool

	// Clip, unless zero, takes each number x, after its expansion, to x/√(1+(x/Clip)²), which stays within ±Clip.
	Clip float32

	// Categories are indexes of inputs that are 1, or -1 for none, while all the others are 0.
	Categories int

	// Lookups are indexes of the embedding's values, or -1 for none.
	Lookups int

	// Weighted rows have a cell that multiplies their loss.
	Weighted bool
}

// An Expansion makes more inputs from one number as it is used, so that they need not be stored or sent.
type Expansion struct {
	Number int

	// With Flag, the number may be NaN. It then becomes Fill, and one more input is 1.
	Flag bool
	Fill float32

	// Edges ascend. Each pair of neighbours is a bin, whose value rises by 1 between them:
	// from 0 as an input, and so as to be 0 at Fill in an embedding.
	Edges []float32
}

func (x *Expansion) bins() int { return max(len(x.Edges)-1, 0) }

// Examples are rows in compact form.
//
// A network with one output is trained towards the target itself. For one with
// more, the target is the index of the output that should be 1.
type Examples struct {
	Layout
	Cells []float32
}

// MaxIndex is the largest input or class that a cell can name exactly.
const MaxIndex = 1 << 24

// Width returns the number of cells in a row.
func (l *Layout) Width() int {
	if l.Weighted {
		return l.Numbers + l.Categories + l.Lookups + 2
	}
	return l.Numbers + l.Categories + l.Lookups + 1
}

// Dense counts the inputs of the numbers and their expansions.
func (l *Layout) Dense() int {
	inputs := l.Numbers
	for _, x := range l.Expansions {
		if x.Flag {
			inputs++
		}
		if !l.Embedded {
			inputs += x.bins()
		}
	}
	return inputs
}

// Bins counts the bins of each number that an embedding would take.
func (l *Layout) Bins() (bins []int) {
	for _, x := range l.Expansions {
		if l.Embedded && x.bins() > 0 {
			bins = append(bins, x.bins())
		}
	}
	return bins
}

// Outcome returns what a row is trained towards, and its weight.
func (l *Layout) Outcome(row []float32) (target, weight float32) {
	if l.Weighted {
		return row[len(row)-1], row[len(row)-2]
	}
	return row[len(row)-1], 1
}

// Len returns the number of rows.
func (e *Examples) Len() int { return len(e.Cells) / e.Width() }

// Row returns one row's cells.
func (e *Examples) Row(i int) []float32 { return e.Cells[i*e.Width():][:e.Width()] }

// Fits reports whether a network has room for the layout's inputs.
func (l *Layout) Fits(net *Network) bool {
	e := &net.Embedding
	return l.Dense()+l.Categories <= net.givenInputs() && l.Lookups == e.Categories && (e.Bins == nil || slices.Equal(e.Bins, l.Bins())) &&
		!slices.ContainsFunc(l.Expansions, func(x Expansion) bool { return x.Number >= l.Numbers })
}

// Check reports a row that names an input or class that the network lacks, on which an Engine would panic.
func (e *Examples) Check(net *Network) error {
	for i := range e.Len() {
		row := e.Row(i)
		class := row[len(row)-1]
		fits := net.Outputs() == 1 || class >= 0 && class < float32(net.Outputs())
		for _, hot := range row[e.Numbers:][:e.Categories] {
			fits = fits && hot < float32(net.givenInputs())
		}
		for _, value := range row[e.Numbers+e.Categories:][:e.Lookups] {
			fits = fits && value < float32(net.Embedding.Values)
		}
		if !fits {
			return fmt.Errorf("row %d does not fit a network of widths %v", i, net.Widths)
		}
	}
	return nil
}

// MaxBlockRows bounds the length of a floating-point sum, and so its error.
const MaxBlockRows = 1024

// A Block is the unit of rounding: rows whose gradients are summed in floating
// point, in order. Whoever computes a block gets the same integers.
type Block struct {
	Examples *Examples
	Rows     []int32 // 1 to MaxBlockRows indexes into Examples
	Key      uint64  // sets this block's dropout apart from that of the step's other blocks
}
