package nn

import (
	"fmt"
	"math/bits"
	"slices"
)

// A Layout says how a row's cells stand for a network's inputs. The kinds of
// cell come in this order, among the cells and the inputs, and then the target.
type Layout struct {
	// Numbers are inputs as they are.
	Numbers int

	// Each ramp is this many inputs, which a cell x, from 0 to that many, fills
	// from the left: input i is x-i, held within 0 and 1.
	Ramps []int

	// Flags are inputs that are 0 or 1. They are the bits of whole numbers, FlagsPerCell to a cell and lowest first.
	Flags int

	// Categories are indexes of further inputs that are 1, or -1 for none, while all the others are 0.
	Categories int
}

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
func (l *Layout) Width() int { return l.Numbers + len(l.Ramps) + l.flagCells() + l.Categories + 1 }

// FlagsPerCell is the bits that a float32 holds exactly.
const FlagsPerCell = 24

func (l *Layout) flagCells() int { return (l.Flags + FlagsPerCell - 1) / FlagsPerCell }

// Dense counts the inputs of the numbers, the ramps and the flags.
func (l *Layout) Dense() int {
	inputs := l.Numbers + l.Flags
	for _, width := range l.Ramps {
		inputs += width
	}
	return inputs
}

// Len returns the number of rows.
func (e *Examples) Len() int { return len(e.Cells) / e.Width() }

// Row returns one row's cells.
func (e *Examples) Row(i int) []float32 { return e.Cells[i*e.Width():][:e.Width()] }

// MaxRamp is the most inputs in a ramp.
const MaxRamp = 256

var ones = slices.Repeat([]float32{1}, MaxRamp)

// Expand writes a row's inputs over zeros and returns its target.
func (e *Examples) Expand(inputs []float32, i int) (target float32) {
	row := e.Row(i)
	copy(inputs, row[:e.Numbers])
	rest := inputs[e.Numbers:]
	for j, width := range e.Ramps {
		x := row[e.Numbers+j]
		full := min(max(int(x), 0), width-1)
		copy(rest, ones[:full])
		rest[full], rest = x-float32(full), rest[width:]
	}
	for j, cell := range row[e.Numbers+len(e.Ramps) : len(row)-1-e.Categories] {
		for set := uint32(cell) & (1<<min(e.Flags-j*FlagsPerCell, FlagsPerCell) - 1); set != 0; set &= set - 1 {
			rest[j*FlagsPerCell+bits.TrailingZeros32(set)] = 1
		}
	}
	for _, hot := range row[len(row)-1-e.Categories : len(row)-1] {
		if hot >= 0 {
			inputs[int(hot)] = 1
		}
	}
	return row[len(row)-1]
}

// Fits reports whether a network has room for the layout's inputs.
func (l *Layout) Fits(net *Network) bool {
	return l.Dense()+l.Categories <= net.Inputs() && !slices.ContainsFunc(l.Ramps, func(width int) bool { return width < 1 || width > MaxRamp })
}

// Check reports a row that names an input or class that the network lacks, on which an Engine would panic.
func (e *Examples) Check(net *Network) error {
	for i := range e.Len() {
		row := e.Row(i)
		class := row[len(row)-1]
		fits := net.Outputs() == 1 || class >= 0 && class < float32(net.Outputs())
		for _, hot := range row[len(row)-1-e.Categories : len(row)-1] {
			fits = fits && hot < float32(net.Inputs())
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
