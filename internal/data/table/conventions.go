package table

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// Conventions are how a table was read, where a clean file with decimal points and ISO dates
// would not need telling. A model keeps those of its training table, so that it reads a file
// that is too short to show its own in the same way. A clean file gives the zero value.
type Conventions struct {
	Decimal    map[string]string `json:"decimal,omitempty"`     // point or comma, by column
	Dates      map[string]string `json:"dates,omitempty"`       // dmy or mdy, by column
	Missing    []string          `json:"missing,omitempty"`     // as --missing takes them
	NotMissing []string          `json:"not_missing,omitempty"` // as --not-missing takes them

	// DurationCounts is for a model of format version 1 or 2, which learned any Parquet duration but pandas' in its file's own unit.
	DurationCounts bool `json:"duration_counts,omitempty"`
}

// MissingValues lists what is missing in a column, for a program that cannot call this package:
// the cells of a category, in any letter case, and the codes among its numbers or times.
func (c Conventions) MissingValues(w Want) (labels []string, codes []float64) {
	rules := c.rulesOf(w.Name)
	switch words := rules.words; {
	case words == nil:
		return MissingSpellings(), nil
	case w.Kind == Time:
		return nil, words.times()
	case w.Kind == Number:
		return nil, words.numbers(rules.mark)
	default:
		return append(without(MissingSpellings(), words.labels), words.missing...), nil
	}
}

// columnRules are what flags and a model's Conventions say of one column.
type columnRules struct {
	name  string
	words *missingWords
	mark  decimalMark // of the training table, or unsettled
	order string      // of the training table, or ""
}

// rules gives those of each of a file's columns. Names match as they do in [Reader.Find].
func (o *Options) rules(f *file) func(name string) columnRules {
	c := &o.Conventions
	missing, notMissing := o.entries(o.Missing, c.Missing), o.entries(o.NotMissing, c.NotMissing)
	return func(name string) columnRules {
		return columnRules{
			name:  name,
			words: wordsOf(missing, notMissing, func(column string) bool { return f.means(column, name) }),
			mark:  namedMarks[c.Decimal[f.keyOf(c.Decimal, name)]],
			order: c.Dates[f.keyOf(c.Dates, name)],
		}
	}
}

// rulesOf gives those of one column, where there are no flags and no file.
func (c Conventions) rulesOf(name string) columnRules {
	return (&Options{Conventions: c}).rules(named("", []string{name}))(name)
}

// rulesByPlace returns the rules of each cell of a header.
func (o *Options) rulesByPlace(header []string) []columnRules {
	names := make([]string, len(header))
	for i, name := range header {
		names[i] = cmp.Or(normalize(name), numberedName(i))
	}
	f, rules := named("", names), make([]columnRules, len(names))
	rulesOf := o.rules(f)
	for i, name := range f.names {
		rules[i] = rulesOf(name)
	}
	return rules
}

// keyOf returns the key under which a map has one of a file's columns, or else the column's name.
func (f *file) keyOf(byColumn map[string]string, name string) string {
	if _, exact := byColumn[name]; exact {
		return name
	}
	var keys []string
	for key := range byColumn {
		if f.means(key, name) {
			keys = append(keys, key)
		}
	}
	if len(keys) != 1 {
		return name
	}
	return keys[0]
}

// conventions returns those that the read was given, corrected by what its columns showed.
func (r *Reader) conventions(columns []*columnCollector) Conventions {
	o := &r.options
	c := Conventions{
		maps.Clone(o.Conventions.Decimal), maps.Clone(o.Conventions.Dates),
		o.entries(o.Missing, o.Conventions.Missing), o.entries(o.NotMissing, o.Conventions.NotMissing), o.Conventions.DurationCounts,
	}
	for _, column := range columns {
		t := column.last()
		if t.style != 0 {
			c.Decimal = r.first.record(c.Decimal, t.Name, t.style.name())
		}
		if order := t.order.settled(); order != "" {
			c.Dates = r.first.record(c.Dates, t.Name, order)
		}
	}
	return c
}

// record replaces a column's value in a map. The value "" removes it, and an empty map is nil.
func (f *file) record(byColumn map[string]string, name, value string) map[string]string {
	delete(byColumn, f.keyOf(byColumn, name))
	switch {
	case value != "" && byColumn == nil:
		return map[string]string{name: value}
	case value != "":
		byColumn[name] = value
	case len(byColumn) == 0:
		return nil
	}
	return byColumn
}

// DeclaresReal reports whether --not-missing names a number in a column, and so says that it is real, however far out it lies.
func (c Conventions) DeclaresReal(name string, x float64) bool {
	words := c.rulesOf(name).words
	return words != nil && slices.ContainsFunc(words.labels, func(word string) bool {
		y, err := strconv.ParseFloat(word, 64)
		return err == nil && x == y
	})
}
