package features

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
)

// A Match says which spellings of a label are the same label.
type Match string

// The matches.
const (
	Exact  Match = "exact"
	Folded Match = "folded" // letter case and width, and a last full stop, do not count
	YesNo  Match = "yes-no" // nor does the way of saying yes or no
)

var yesNo = map[string]string{
	"yes": "yes", "y": "yes", "true": "yes", "t": "yes", "1": "yes", "on": "yes",
	"no": "no", "n": "no", "false": "no", "f": "no", "0": "no", "off": "no",
}

// key is the spelling by which a label is compared.
func (m Match) key(label string) string {
	if m == Exact {
		return label
	}
	label = table.Fold(label)
	if answer, ok := yesNo[label]; ok && m == YesNo {
		return answer
	}
	return label
}

// matchFor takes a column for yes and no only if it has nothing else: N is also north, and F female.
func matchFor(column *table.Column, o Options) Match {
	switch {
	case slices.Contains(o.KeepCase, column.Name):
		return Exact
	case slices.ContainsFunc(column.Values, func(v string) bool { return yesNo[Folded.key(v)] == "" }):
		return Folded
	}
	return YesNo
}

// slot places a code in a slice that has the two special codes first.
func slot(code int32) int { return int(code - table.Other) }

// indexes numbers keys from 1, so that any other gives 0.
func indexes(keys []string) map[string]int32 {
	numbered := make(map[string]int32, len(keys))
	for i, key := range keys {
		numbered[key] = int32(i) + 1
	}
	return numbered
}

// lookup gives, by slot, the index of each of a column's values among some keys, or -1.
func (m Match) lookup(column *table.Column, indexes map[string]int32) []int32 {
	found := append(make([]int32, 0, slot(int32(len(column.Values)))), -1, -1)
	for _, value := range column.Values {
		found = append(found, indexes[m.key(value)]-1)
	}
	return found
}

// A label is one key's share of some rows.
type label struct {
	key, spelling string // the spelling is its commonest
	count, best   int    // of all its spellings, and of that one
	other         string // a rarer spelling, if there is one
}

// tally counts a category's labels, in order of key, in the fitting rows, or in all if sides is nil.
func (m Match) tally(column *table.Column, sides []split.Side) (labels []label, missing, others int) {
	counts := make([]int, slot(int32(len(column.Values))))
	for row, code := range column.Codes {
		counted := 1
		if sides != nil && !sides[row].Fits() {
			counted = 0
		}
		counts[slot(code)] += counted
	}
	byKey := map[string]*label{}
	for code, value := range column.Values {
		key, count := m.key(value), counts[slot(int32(code))]
		if count == 0 {
			continue
		}
		if byKey[key] == nil {
			byKey[key] = &label{key: key}
		}
		l := byKey[key]
		if l.count += count; count > l.best || count == l.best && value < l.spelling {
			l.spelling, l.best, value = value, count, l.spelling
		}
		l.other = max(l.other, value)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		labels = append(labels, *byKey[key])
	}
	return labels, counts[slot(table.Missing)], counts[slot(table.Other)]
}

// merged says so if some label has several spellings.
func merged(name string, labels []label) []Note {
	for _, l := range labels {
		if l.other != "" {
			said := fmt.Sprintf("spellings such as %q and %q are one label (--keep-case keeps them apart).", l.spelling, l.other)
			return []Note{{Text: fmt.Sprintf("In column %q, %s", name, said), Columns: []string{name}, Beside: said}}
		}
	}
	return nil
}

// commonest returns at most n labels, still in order of key.
func commonest(labels []label, n int) []label {
	labels = slices.Clone(labels)
	slices.SortStableFunc(labels, func(a, b label) int { return b.count - a.count })
	labels = labels[:min(len(labels), n)]
	slices.SortFunc(labels, func(a, b label) int { return cmp.Compare(a.key, b.key) })
	return labels
}

func total(labels []label) (rows int) {
	for _, l := range labels {
		rows += l.count
	}
	return rows
}

// Synonyms lists the keys of Folded, or for Exact the labels, that the match takes for one of its own keys.
func (m Match) Synonyms(key string) []string {
	if m != YesNo || yesNo[key] != key {
		return []string{key}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(yesNo)), func(word string) bool { return yesNo[word] != key })
}
