package nn

import "fmt"

// Examples are rows in compact form. Each row is Numbers inputs, which come
// first among the network's; then Categories indexes of further inputs that are
// 1, or -1 for none, while all the others are 0; then the target.
//
// A network with one output is trained towards the target itself. For one with
// more, the target is the index of the output that should be 1.
type Examples struct {
	Numbers, Categories int
	Cells               []float32
}

// MaxIndex is the largest input or class that a cell can name exactly.
const MaxIndex = 1 << 24

// Width returns the number of cells in a row.
func (e *Examples) Width() int { return e.Numbers + e.Categories + 1 }

// Len returns the number of rows.
func (e *Examples) Len() int { return len(e.Cells) / e.Width() }

// Row returns one row's cells.
func (e *Examples) Row(i int) []float32 { return e.Cells[i*e.Width():][:e.Width()] }

// Expand writes a row's inputs over zeros and returns its target.
func (e *Examples) Expand(inputs []float32, i int) (target float32) {
	row := e.Row(i)
	copy(inputs, row[:e.Numbers])
	for _, hot := range row[e.Numbers : len(row)-1] {
		if hot >= 0 {
			inputs[int(hot)] = 1
		}
	}
	return row[len(row)-1]
}

// Check reports a row that names an input or class that the network lacks, on which an Engine would panic.
func (e *Examples) Check(net *Network) error {
	for i := range e.Len() {
		row := e.Row(i)
		class := row[len(row)-1]
		fits := e.Numbers <= net.Inputs() && (net.Outputs() == 1 || class >= 0 && class < float32(net.Outputs()))
		for _, hot := range row[e.Numbers : len(row)-1] {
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
