// Package features turns a table's columns into a network's inputs and targets.
// An Encoding is fitted on training rows and then travels in the model file.
package features

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/nn"
)

// An Encoding gives as inputs its numbers, then each one's missing flag and bins,
// then each category's values and its missing flag. Bins and categories that are
// embedded go to the network's embedding instead. Its JSON is part of the model format.
type Encoding struct {
	Numbers    []Number   `json:"numbers"`
	Categories []Category `json:"categories"`
	Target     Target     `json:"target"`

	// Clip, unless zero, takes a scaled number x to x/√(1+(x/Clip)²), which stays within ±Clip.
	Clip float64 `json:"clip"`

	Embedded bool `json:"embedded,omitempty"` // of the bins

	Conventions table.Conventions `json:"reading,omitzero"` // of the training table
}

// A Number becomes (x-Center)/Scale, with Fill for a missing x. A time's parts are neighbours of the same name.
type Number struct {
	Name   string  `json:"name"`
	Part   Part    `json:"part,omitempty"`
	Fill   float64 `json:"fill"`
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
	Flag   bool    `json:"missing_flag"`

	// Edges, if any, ascend. Each bin between two is one more input, which rises
	// from 0 to 1 across it, so that a network can learn a sharp threshold.
	Edges []float64 `json:"edges,omitempty"`
}

// Largest bounds a scaled number, so that one outlier cannot overflow float32 inside the network.
const Largest = 1e15

// cell scales x, and leaves NaN as it is. It subtracts in float64, so that large numbers keep their differences.
func (n *Number) cell(x, inverseScale float64) float32 {
	z := float32((x - n.Center) * inverseScale)
	if z > Largest {
		return Largest
	} else if z < -Largest {
		return -Largest
	}
	return z
}

// A Category has one input for each of its values. Any other value sets none.
type Category struct {
	Name     string   `json:"name"`
	Match    Match    `json:"match"`
	Values   []string `json:"values"` // as keys
	Flag     bool     `json:"missing_flag"`
	Embedded bool     `json:"embedded,omitempty"`
}

// Shape returns the width of the network's input, short of what its embedding adds, and the layout of a row's cells.
func (e *Encoding) Shape() (inputs int, layout nn.Layout) {
	layout = nn.Layout{Numbers: len(e.Numbers), Clip: float32(e.Clip), Embedded: e.Embedded}
	for i, n := range e.Numbers {
		x := nn.Expansion{Number: i, Flag: n.Flag, Fill: n.cell(n.Fill, 1/n.Scale)}
		for _, edge := range n.Edges {
			x.Edges = append(x.Edges, n.cell(edge, 1/n.Scale))
		}
		if x.Flag || x.Edges != nil {
			layout.Expansions = append(layout.Expansions, x)
		}
	}
	inputs = layout.Dense()
	for _, c := range e.Categories {
		if c.Embedded {
			layout.Lookups++
		} else {
			inputs, layout.Categories = inputs+c.inputs(), layout.Categories+1
		}
	}
	return inputs, layout
}

// EmbeddedValues counts the rows of the table that the embedded categories share.
func (e *Encoding) EmbeddedValues() (values int) {
	for _, c := range e.Categories {
		if c.Embedded {
			values += c.inputs()
		}
	}
	return values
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
		len(t.Classes) == 1 || len(t.Shares) != len(t.Classes) || t.Positive < 0 || t.Positive > 1 ||
		t.Linear != nil && slices.ContainsFunc(t.Linear.Terms, func(term Term) bool { return term.Number < 0 || term.Number >= len(e.Numbers) }) ||
		t.Weighting != nil && len(t.Weighting.Shares) != len(t.Classes) {
		return errors.New("its preprocessing is inconsistent")
	}
	return nil
}

// SameInputs reports whether another encoding gives the networks the same inputs.
func (e *Encoding) SameInputs(other *Encoding) bool {
	return reflect.DeepEqual(e.Numbers, other.Numbers) && reflect.DeepEqual(e.Categories, other.Categories) && reflect.DeepEqual(e.Target.Linear, other.Target.Linear)
}

// startsColumn reports whether a number reads another column than the one before it.
func (e *Encoding) startsColumn(i int) bool {
	return i == 0 || e.Numbers[i].Name != e.Numbers[i-1].Name
}

// Wants lists the input columns, in the order that Bind takes them.
func (e *Encoding) Wants() (wants []table.Want) {
	for i, n := range e.Numbers {
		if e.startsColumn(i) && n.Part == "" {
			wants = append(wants, table.Want{Name: n.Name, Kind: table.Number})
		} else if e.startsColumn(i) {
			wants = append(wants, table.Want{Name: n.Name, Kind: table.Time})
		}
	}
	for _, c := range e.Categories {
		wants = append(wants, table.Want{Name: c.Name, Kind: table.Category})
	}
	return wants
}

// A Part is one of the numbers that a date or time becomes. The empty part is a plain number.
type Part string

// The parts: a trend, and the three cycles of the calendar.
const (
	Days      Part = "days"        // since 1970, with their fraction
	DayOfYear Part = "day-of-year" // from 1
	Weekday   Part = "weekday"     // Monday is 0
	Hour      Part = "hour"        // of the day, with its fraction
)

var timeParts = []Part{Days, DayOfYear, Weekday, Hour}

// of takes the part from a cell, which for a time is seconds since 1970.
func (p Part) of(x float64) float64 {
	if p == "" || x != x {
		return x
	}
	return p.ofTime(x)
}

func (p Part) ofTime(seconds float64) float64 {
	const day = 24 * 60 * 60
	days := math.Floor(seconds / day)
	switch p {
	case DayOfYear:
		return float64(time.Unix(int64(days)*day, 0).UTC().YearDay())
	case Weekday:
		return float64((int64(days)%7 + 10) % 7) // 1970 began on a Thursday
	case Hour:
		return (seconds - float64(days*day)) / 3600
	}
	return seconds / day
}
