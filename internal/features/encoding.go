// Package features turns a table's columns into a network's inputs and targets.
// An Encoding is fitted on training rows and then travels in the model file.
package features

import (
	"errors"
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/nn"
)

// An Encoding gives as inputs its numbers, then their bins, then their missing flags,
// then each category's values and its missing flag. Its JSON is part of the model format.
type Encoding struct {
	Numbers    []Number   `json:"numbers"`
	Categories []Category `json:"categories"`
	Target     Target     `json:"target"`

	// Clip, unless zero, takes a scaled number x to x/√(1+(x/Clip)²), which stays within ±Clip.
	Clip float64 `json:"clip"`
}

// A Number becomes (x-Center)/Scale, with Fill for a missing x.
type Number struct {
	Name   string  `json:"name"`
	Fill   float64 `json:"fill"`
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
	Flag   bool    `json:"missing_flag"`

	// Edges, if any, ascend. Each bin between two is one more input, which rises
	// from 0 to 1 across it, so that a network can learn a sharp threshold.
	Edges []float64 `json:"edges,omitempty"`
}

// position counts the bins below x, with the part of the one that it is in.
func (n *Number) position(x float64) float64 {
	above, _ := slices.BinarySearch(n.Edges, x)
	if above == 0 || above == len(n.Edges) {
		return float64(max(above-1, 0))
	}
	return float64(above-1) + (x-n.Edges[above-1])/(n.Edges[above]-n.Edges[above-1])
}

// A Category has one input for each of its values. Any other value sets none.
type Category struct {
	Name   string   `json:"name"`
	Values []string `json:"values"` // sorted
	Flag   bool     `json:"missing_flag"`
}

// largest bounds a scaled number, so that one wild cell cannot overflow float32 inside the network.
const largest = 1e15

// Shape returns the width of the network's input, and empty examples of this encoding.
func (e *Encoding) Shape() (inputs int, examples nn.Examples) {
	examples.Numbers = len(e.Numbers)
	for _, n := range e.Numbers {
		if len(n.Edges) > 0 {
			examples.Ramps = append(examples.Ramps, len(n.Edges)-1)
		}
		if n.Flag {
			examples.Categories++
		}
	}
	inputs = examples.Dense() + examples.Categories
	examples.Categories += len(e.Categories)
	for _, c := range e.Categories {
		inputs += c.inputs()
	}
	return inputs, examples
}

func (c *Category) inputs() int {
	if c.Flag {
		return len(c.Values) + 1
	}
	return len(c.Values)
}

// Check reports an encoding, read from a file, that Fit could not have made.
func (e *Encoding) Check() error {
	t := e.Target
	if slices.ContainsFunc(e.Numbers, func(n Number) bool { return n.Scale <= 0 || !slices.IsSorted(n.Edges) }) ||
		slices.ContainsFunc(e.Categories, func(c Category) bool { return !slices.IsSorted(c.Values) }) ||
		len(t.Classes) == 1 || len(t.Shares) != len(t.Classes) || t.Positive < 0 || t.Positive > 1 {
		return errors.New("its preprocessing is inconsistent")
	}
	return nil
}

// Wants lists the input columns, in the order that Bind takes them.
func (e *Encoding) Wants() (wants []table.Want) {
	for _, n := range e.Numbers {
		wants = append(wants, table.Want{Name: n.Name, Kind: table.Number})
	}
	for _, c := range e.Categories {
		wants = append(wants, table.Want{Name: c.Name, Kind: table.Category})
	}
	return wants
}

// A Binding encodes the rows of one table. It is safe for concurrent use.
type Binding struct {
	*Encoding
	numbers, categories []*table.Column
	inputs              [][]float32 // for each category, the input of code+1, or -1
	ramps, dense        int         // as in the layout
}

// Bind takes the columns that Wants lists.
func (e *Encoding) Bind(columns []*table.Column) *Binding {
	b := &Binding{Encoding: e, numbers: columns[:len(e.Numbers)], categories: columns[len(e.Numbers):][:len(e.Categories)]}
	first, numbers := (&Encoding{Numbers: e.Numbers}).Shape()
	b.ramps, b.dense = len(numbers.Ramps), numbers.Dense()
	for i, c := range e.Categories {
		inputs := slices.Repeat([]float32{-1}, 1+len(b.categories[i].Values))
		if c.Flag {
			inputs[0] = float32(first + len(c.Values))
		}
		for code, value := range b.categories[i].Values {
			if at, known := slices.BinarySearch(c.Values, value); known {
				inputs[code+1] = float32(first + at)
			}
		}
		b.inputs, first = append(b.inputs, inputs), first+c.inputs()
	}
	return b
}

// Encode writes a row's cells, all but the target.
func (b *Binding) Encode(cells []float32, row int) {
	ramps, hot, flag := cells[len(b.Numbers):], cells[len(b.Numbers)+b.ramps:], b.dense
	for i := range b.Numbers {
		n, x, set := &b.Numbers[i], b.numbers[i].Numbers[row], -1
		if math.IsNaN(x) {
			x, set = n.Fill, flag
		}
		if n.Flag {
			hot[0], hot, flag = float32(set), hot[1:], flag+1
		}
		if len(n.Edges) > 0 {
			ramps[0], ramps = float32(n.position(x)), ramps[1:]
		}
		x = min(max((x-n.Center)/n.Scale, -largest), largest)
		if b.Clip > 0 {
			ratio := x / b.Clip
			x /= math.Sqrt(1 + float64(ratio*ratio))
		}
		cells[i] = float32(x)
	}
	for i, column := range b.categories {
		hot[i] = b.inputs[i][column.Codes[row]+1]
	}
}

// CountUnseen adds, for each category, the cells whose value has no input.
func (b *Binding) CountUnseen(counts []int) {
	for i, column := range b.categories {
		for _, code := range column.Codes {
			if code >= 0 && b.inputs[i][code+1] < 0 {
				counts[i]++
			}
		}
	}
}
