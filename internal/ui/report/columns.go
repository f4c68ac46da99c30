package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/features"
)

// A column is what was done with one of the table's, and why.
type column struct {
	Name, Use string
	Unused    bool
	Sentences []string
}

// describeColumns also returns the sentences that are about no one column, and those that warn.
func (r *Run) describeColumns() (columns []*column, general, warnings []string) {
	named := map[string]*column{}
	for _, name := range r.Header {
		named[name] = &column{Name: name}
		columns = append(columns, named[name])
	}
	find := func(name string) *column {
		if c := named[name]; c != nil {
			return c
		}
		// The model of --init may spell it in another case.
		if i := slices.IndexFunc(r.Header, func(h string) bool { return strings.EqualFold(h, name) }); i >= 0 {
			return columns[i]
		}
		return new(column)
	}
	set := func(name, use string, sentences ...string) {
		if c := find(name); c.Use == "" {
			c.Use, c.Sentences = use, append(c.Sentences, sentences...)
		}
	}
	e, s := r.Model.Encoding, r.Settings
	set(s.Target, "target", "What the model predicts.")
	set(s.Weight, "weight", "Says how much each row counts in training and in the scores, as --weight asked. It is not an input.")
	set(s.Group, "group", "Keeps its rows on one side of the split, as --group asked. It is not an input.")
	for _, n := range e.Numbers {
		if n.Part == "" {
			set(n.Name, "number", describeNumber(n))
		} else {
			set(n.Name, "date")
		}
	}
	for _, c := range e.Categories {
		set(c.Name, "category", describeCategory(c))
	}
	for _, name := range s.Ignore {
		find(name).Sentences = []string{"--ignore names it."}
	}

	general = reasons(e)
	unexplained := "The model has no input for it."
	if s.Start != nil {
		general = append(general, "All of this was settled by the starting model’s table.")
		unexplained = "The starting model has no input for it."
	}
	for _, note := range r.Notes {
		switch {
		case note.Warning && note.Columns == nil: // first, since those of columns may be many
			warnings = slices.Insert(warnings, 0, capital(note.Text))
		case note.Warning:
			warnings = append(warnings, capital(note.Text))
		case len(note.Columns) != 1:
			general = append(general, note.Text)
		}
		for _, name := range note.Columns {
			c := find(name)
			c.Sentences = append(c.Sentences, capital(note.Beside))
		}
	}
	for _, c := range columns {
		if c.Use == "" {
			c.Use, c.Unused = "left out", true
			if c.Sentences == nil {
				c.Sentences = []string{unexplained}
			}
		}
	}
	return columns, general, first(listed, warnings)
}

// reasons explains, once for all columns, the treatments that any has.
func reasons(e *features.Encoding) (sentences []string) {
	if slices.ContainsFunc(e.Numbers, isScaled) {
		sentences = append(sentences, "Numbers are put on a common scale, so that their units do not matter.")
	}
	if e.Clip != 0 && len(e.Numbers) > 0 {
		sentences = append(sentences, "Extreme numbers are drawn in, so that one odd cell cannot sway the model.")
	}
	if slices.ContainsFunc(e.Numbers, func(n features.Number) bool { return len(n.Edges) > 2 }) {
		sentences = append(sentences, "Cutting a number into ranges lets the model learn sharp thresholds.")
	}
	if len(e.Categories) > 0 {
		sentences = append(sentences, "A category’s values have no order, so each is learnt apart; one that training never saw counts as none of them.")
	}
	return sentences
}

func isScaled(n features.Number) bool { return n.Center != 0 || n.Scale != 1 }

func capital(sentence string) string {
	at := min(len(sentence), 1)
	return strings.ToUpper(sentence[:at]) + sentence[at:]
}

func describeNumber(n features.Number) string {
	text := "Taken as it is"
	if isScaled(n) {
		text = fmt.Sprintf("Centred on %s and divided by %s", brief(n.Center, n.Scale), brief(n.Scale, n.Scale))
	}
	if bins := len(n.Edges) - 1; bins > 1 {
		text += fmt.Sprintf(", and also cut into %d ranges", bins)
	}
	if n.Flag {
		return fmt.Sprintf("%s. A missing cell becomes %s, and is flagged.", text, brief(n.Fill, n.Scale))
	}
	return text + "."
}

func describeCategory(c features.Category) string {
	const few = 5
	var values []string
	for _, value := range first(few, c.Values) {
		values = append(values, "“"+clip(24)(value)+"”")
	}
	if len(c.Values) > few {
		values = append(values, "…")
	}
	how := "each an input of its own"
	if c.Embedded {
		how = "each with a learnt embedding"
	}
	text := fmt.Sprintf("%s (%s), %s.", count(len(c.Values), "value"), strings.Join(values, ", "), how)
	if c.Flag {
		text += " A missing cell counts as one more."
	}
	return text
}
