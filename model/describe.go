package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// A Kind is how a column's values are read.
type Kind string

// The kinds.
const (
	Number   Kind = "number"
	Time     Kind = "time" // a date, a time of day, or both
	Category Kind = "category"
)

// A Column is one that a row must have.
type Column struct {
	Name string `json:"name"`
	Kind Kind   `json:"type"`

	// Labels are those of a category that the model knows, in the spelling by
	// which it compares them: in lower case, unless training kept their case.
	Labels []string `json:"labels,omitempty"`
}

// Columns lists the model's inputs: numbers and times, and then categories.
func (m *Model) Columns() []Column {
	wants := m.Encoding.Wants()
	columns := make([]Column, len(wants))
	for i, w := range wants {
		columns[i] = Column{Name: w.Name, Kind: Kind(w.Kind.String())}
	}
	for i, c := range m.Encoding.Categories {
		columns[len(wants)-len(m.Encoding.Categories)+i].Labels = slices.Clone(c.Values)
	}
	return columns
}

// Target names the column that the model predicts.
func (m *Model) Target() string { return m.Encoding.Target.Name }

// Classes lists what the model chooses among. It is nil for regression.
func (m *Model) Classes() []string { return slices.Clone(m.Encoding.Target.Classes) }

// Positive returns the class that a threshold speaks of: the rarer in training, unless
// --positive named the other. It is "" unless there are two classes.
func (m *Model) Positive() string {
	if t := &m.Encoding.Target; len(t.Classes) == 2 {
		return t.Classes[t.Positive]
	}
	return ""
}

// Summary describes the target, the network and the columns that the model needs.
func (m *Model) Summary() string {
	var text strings.Builder
	target := m.Encoding.Target
	if target.Classes == nil {
		fmt.Fprintf(&text, "Predicts the numeric target %q, whose training mean is %.6g.\n", target.Name, target.Center)
	} else {
		fmt.Fprintf(&text, "Predicts the class %q: %s.\n", target.Name, phrase.Some(target.Classes))
	}
	for _, n := range m.Networks {
		fmt.Fprintf(&text, "Network of widths %v, %s hidden units, %s output, %s.\n", n.Widths, n.Hidden, n.Output, phrase.Count(n.Parameters(), "parameter"))
	}
	text.WriteString("\n")

	lines := []string{"column\ttype\tencoding"}
	flag := map[bool]string{true: "; flagged when missing"}
	for i, n := range m.Encoding.Numbers {
		kind := "number"
		if n.Part != "" {
			kind = "time: " + phrase.Printable(string(n.Part))
		}
		linear := ""
		if target.Linear != nil && slices.ContainsFunc(target.Linear.Terms, func(t features.Term) bool { return t.Number == i }) {
			linear = "; also on the linear path"
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\tcenter %.6g, scale %.6g, fill %.6g, %s%s%s",
			phrase.Printable(n.Name), kind, n.Center, n.Scale, n.Fill, phrase.Count(max(len(n.Edges)-1, 0), "bin"), flag[n.Flag], linear))
	}
	how := map[bool]string{false: "one-hot", true: "embedding"}
	for _, c := range m.Encoding.Categories {
		lines = append(lines, fmt.Sprintf("%s\tcategory\t%s of %s%s", phrase.Printable(c.Name), how[c.Embedded], phrase.Some(c.Values), flag[c.Flag]))
	}
	return text.String() + phrase.Grid(0, lines...)
}
