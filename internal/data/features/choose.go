package features

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/parallel"
)

// Choose leaves out the columns that name rows rather than describe them, and says why.
func Choose(columns []*table.Column, o Options) (chosen []*table.Column, notes []Note) {
	reasons := make([]string, len(columns))
	parallel.For(len(columns), func(i int) {
		switch c := columns[i]; {
		case o.NumericOnly && c.Kind != table.Number:
			reasons[i] = "it is not numeric"
		case slices.Contains(o.Categorical, c.Name) || slices.Contains(o.Numeric, c.Name):
		case c.Kind == table.Category:
			if kind := rareLabels(c, o); kind != "" {
				reasons[i] = fmt.Sprintf("it looks like %s, with few repeats (--categorical keeps its commonest %d values)", kind, maxValues)
			}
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

const identifierOrText = "an identifier or free text"

// rareLabels says what a column looks like if its labels are too rare to learn from, and is otherwise empty.
func rareLabels(c *table.Column, o Options) string {
	labels, _, others := matchFor(c, o).tally(c, nil)
	rows, spaces := total(labels)+others, 0
	for _, l := range labels {
		spaces += strings.Count(l.key, " ")
	}
	switch {
	case spaces >= 4*len(labels) && len(labels) > 5 && 10*len(labels) > rows:
		return "free text"
	case identifies(len(labels), rows) || 10*total(commonest(labels, maxValues)) < rows:
		return identifierOrText
	}
	return ""
}

// identifierName matches id, user_id, "Order No", PassengerId and userID, but not paid or humid.
var identifierName = regexp.MustCompile(`(?i:(^|[^a-z])(id|no|nr|key|number))\.?$|[a-z](Id|ID|Number)$|^(?i:index)$|^(?i:id)[_ ]`)

// topRows is enough to show whether a column repeats.
const topRows = 4096

// topDistinct counts the different values among a column's first rows, and the cells that have one.
// It finds none among fractions, which are measurements.
func topDistinct(c *table.Column, rows int) (values, cells int) {
	seen := map[float64]bool{}
	for row := range int32(rows) {
		if x := cell(c, row); x == x {
			if c.Kind == table.Number && x != math.Trunc(x) {
				return 0, 0
			}
			seen[x], cells = true, cells+1
		}
	}
	return len(seen), cells
}

// isIdentifier reports whole numbers that hardly repeat, and that either count the rows or are named as identifiers.
func isIdentifier(c *table.Column) bool {
	top, counts := c.Numbers[:min(len(c.Numbers), topRows)], true
	for row, x := range top {
		counts = counts && (x != x || x == top[0]+float64(row))
	}
	years := top[0] >= 1500 && top[len(top)-1] <= 2100 // these count the rows of a yearly table, and do describe them
	return (counts && !years || identifierName.MatchString(c.Name)) && identifies(topDistinct(c, len(top)))
}
