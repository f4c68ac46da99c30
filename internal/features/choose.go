package features

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/internal/table"
)

// Choose leaves out the columns that name rows rather than describe them, and
// says why. It comes before the split, since a name makes every row look distinct.
func Choose(columns []*table.Column, o Options) (chosen []*table.Column, notes []Note) {
	reasons := make([]string, len(columns))
	parallel.For(len(columns), func(i int) {
		switch c := columns[i]; {
		case o.NumericOnly && c.Kind != table.Number:
			reasons[i] = "it is not numeric"
		case slices.Contains(o.Categorical, c.Name) || slices.Contains(o.Numeric, c.Name):
		case c.Kind == table.Category:
			reasons[i] = notCategories(c, o)
		case c.Kind == table.Number && len(columns) > 1 && isIdentifier(c):
			reasons[i] = "it looks like an identifier (--numeric keeps it)"
		}
	})
	for i, c := range columns {
		if reasons[i] == "" {
			chosen = append(chosen, c)
		} else {
			notes = append(notes, leftOut(c.Name, reasons[i]))
		}
	}
	return chosen, notes
}

// identifies reports whether most values stand for a single row. A handful of rows cannot show that.
func identifies(distinct, rows int) bool { return distinct > 20 && 2*distinct > rows }

// notCategories says why a text column's values are too rare to learn from, if they are.
func notCategories(c *table.Column, o Options) string {
	labels, _, others := matchFor(c, o).tally(c, nil)
	rows, spaces := total(labels)+others, 0
	for _, l := range labels {
		spaces += strings.Count(l.key, " ")
	}
	kind := ""
	switch {
	case spaces >= 4*len(labels) && len(labels) > 5 && 10*len(labels) > rows:
		kind = "free text"
	case identifies(len(labels), rows) || 10*total(commonest(labels, maxValues)) < rows:
		kind = "an identifier or free text"
	default:
		return ""
	}
	return fmt.Sprintf("it looks like %s, with few repeats (--categorical keeps its commonest %d values)", kind, maxValues)
}

// identifierName matches id, user_id, "Order No", PassengerId and userID, but not paid or humid.
var identifierName = regexp.MustCompile(`(?i:(^|[^a-z])(id|no|nr|key|number))\.?$|[a-z](Id|ID|Number)$|^(?i:index)$|^(?i:id)[_ ]`)

// isIdentifier reports whole numbers that hardly repeat, and that either count the rows or are named as identifiers.
func isIdentifier(c *table.Column) bool {
	top := c.Numbers[:min(len(c.Numbers), 4096)]
	seen, cells, counts := map[float64]bool{}, 0, true
	for row, x := range top {
		if x != x {
			continue
		}
		if x != math.Trunc(x) {
			return false
		}
		seen[x], cells, counts = true, cells+1, counts && x == top[0]+float64(row)
	}
	years := top[0] >= 1500 && top[len(top)-1] <= 2100 // these count the rows of a yearly table, and do describe them
	return identifies(len(seen), cells) && (counts && !years || identifierName.MatchString(c.Name))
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
