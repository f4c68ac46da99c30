package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-train/lockstep/internal/features"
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
	set := func(name, use string, sentences ...string) {
		if c := named[name]; c != nil && c.Use == "" {
			c.Use, c.Sentences = use, append(c.Sentences, sentences...)
		}
	}
	e, s := r.Predictor.Encoding, r.Settings
	set(s.Target, "target", "What the model predicts.")
	set(s.Weight, "weight", "Says how much each row counts in training, as --weight asked. It is not an input.")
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
		if c := named[name]; c != nil {
			c.Sentences = []string{"--ignore names it."}
		}
	}

	general = reasons(e)
	for _, note := range r.Notes {
		name, said, found := subject(note)
		switch c := named[name]; {
		case strings.HasPrefix(note, "Warning: ") && len(warnings) < listed:
			warnings = append(warnings, capital(strings.TrimPrefix(note, "Warning: ")))
		case found && c != nil:
			c.Sentences = append(c.Sentences, said)
		default:
			general = append(general, note)
		}
	}
	unexplained := "The model has no input for it."
	if strings.Contains(strings.Join(general, " "), "no more than chance") { // screening has one note for all its columns
		unexplained = "Alone it tells no more than chance."
	}
	for _, c := range columns {
		if c.Use == "" {
			if c.Use, c.Unused = "left out", true; c.Sentences == nil {
				c.Sentences = []string{unexplained}
			}
		}
	}
	return columns, general, warnings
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

// subject returns the column that a note begins by naming, and the note as it reads beside that name.
func subject(note string) (name, said string, found bool) {
	rest, found := strings.CutPrefix(note, "Column ")
	if !found {
		rest, found = strings.CutPrefix(note, "In column ")
	}
	quoted, err := strconv.QuotedPrefix(rest)
	if !found || err != nil {
		return "", "", false
	}
	name, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
	rest = rest[len(quoted):]
	for _, link := range []string{" is left out: ", ", "} {
		if reason, linked := strings.CutPrefix(rest, link); linked {
			return name, capital(reason), true
		}
	}
	return name, "It" + rest, true
}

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
