package features

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/random"
)

// Describing sorts out the columns that only name rows. It heeds no option, so that a split does not depend
// on which columns are used. Identifiers have a value for each row. Names, such as people's, may repeat a little.
func Describing(columns []*table.Column) (describing, names, identifiers []*table.Column) {
	lists := make([]*[]*table.Column, len(columns))
	parallel.For(len(columns), func(i int) {
		switch c := columns[i]; {
		case c.Kind != table.Category && (neverRepeats(c) || c.Kind == table.Number && isIdentifier(c)):
			lists[i] = &identifiers
		case c.Kind != table.Category || rareLabels(c, Options{}) != identifierOrText:
			lists[i] = &describing
		case neverRepeats(c):
			lists[i] = &identifiers
		default:
			lists[i] = &names
		}
	})
	for i, list := range lists {
		*list = append(*list, columns[i])
	}
	return describing, names, identifiers
}

// neverRepeats looks at the top of a column of labels, times or whole numbers. Other numbers are measurements.
func neverRepeats(c *table.Column) bool {
	if c.Kind == table.Category {
		rows := min(len(c.Codes), len(c.Values), topRows)
		return int(c.Codes[rows-1]) == rows-1 && (c.Overflowed || rows == min(len(c.Codes), topRows)) // codes count the values as they appear
	}
	top := slices.Sorted(slices.Values(c.Numbers[:min(len(c.Numbers), topRows)]))
	whole := !slices.ContainsFunc(top, func(x float64) bool { return x != x || c.Kind == table.Number && x != math.Trunc(x) })
	return whole && identifies(len(top), len(top)) && len(slices.Compact(top)) == len(top)
}

// Digests returns a function that hashes the cells of rows from first on, so that equal rows get equal digests however they are spelt.
func Digests(columns []*table.Column, o Options) func(first int, digests []uint64) {
	keys := make([][]uint64, len(columns))
	for i, c := range columns {
		match := matchFor(c, o)
		keys[i] = []uint64{0, 1}
		for _, value := range c.Values {
			keys[i] = append(keys[i], xxhash.Sum64String(match.key(value)))
		}
	}
	return func(first int, digests []uint64) {
		clear(digests)
		for i, c := range columns {
			if c.Kind == table.Category {
				for j, code := range c.Codes[first:][:len(digests)] {
					digests[j] = random.Mix(digests[j], keys[i][slot(code)])
				}
				continue
			}
			for j, x := range c.Numbers[first:][:len(digests)] {
				digests[j] = random.Mix(digests[j], math.Float64bits(x+0)) // the sum makes -0 into 0
			}
		}
	}
}
