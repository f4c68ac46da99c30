package model

import "slices"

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

// Classes lists what the model chooses among. It is nil if the model predicts an amount.
func (m *Model) Classes() []string { return slices.Clone(m.Encoding.Target.Classes) }

// Positive returns the class that a threshold speaks of: the rarer in training, unless
// --positive named the other. It is "" unless there are two classes.
func (m *Model) Positive() string {
	if t := &m.Encoding.Target; len(t.Classes) == 2 {
		return t.Classes[t.Positive]
	}
	return ""
}
