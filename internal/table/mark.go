package table

import (
	"slices"
	"strings"
)

// decimalMark is what a column writes before its decimals.
type decimalMark byte

const (
	point decimalMark = '.'
	comma decimalMark = ','
	// unsettled accepts either mark, but not where it could separate thousands.
	unsettled decimalMark = 0
)

// decimalMarks gives each column the mark that its own top shows, or else the
// one that the other columns agree on.
func decimalMarks(columns []sampleColumn, separator byte) []decimalMark {
	marks := make([]decimalMark, len(columns))
	for i, column := range columns {
		votes := map[decimalMark]int{}
		for _, cell := range column.cells {
			votes[markShown(cell)]++
		}
		switch {
		case column.numeric && votes[comma] > votes[point]:
			marks[i] = comma
		case column.numeric && votes[point] > 0:
			marks[i] = point
		}
	}
	points, commas := slices.Contains(marks, point), slices.Contains(marks, comma)
	for i, column := range columns {
		switch {
		case marks[i] != unsettled:
		case commas: // with commas between cells too, 1,234 is more often a whole number
			if !points && separator != ',' {
				marks[i] = comma
			}
		case points || separator == ',':
			marks[i] = point
		// Semicolons come from countries where 1.234 is a whole number. Tabs come
		// from anywhere, but a program that prints three decimals never prints 950.
		case separator != ';' && !slices.ContainsFunc(column.cells, allDigits):
			marks[i] = point
		}
	}
	return marks
}

// markShown returns the mark that a cell proves its column to use: unsettled if
// it is no number, has no mark, or has one that could separate thousands.
func markShown(text string) decimalMark {
	i := strings.IndexAny(text, ".,")
	if i < 0 || couldBeThousands(text) {
		return unsettled
	}
	if _, ok := decimalMark(text[i]).parse(text); !ok {
		return unsettled
	}
	return decimalMark(text[i])
}

// couldBeThousands reports whether text has the shape of 1,234 or 12.345.
func couldBeThousands(text string) bool {
	text = strings.TrimLeft(text, "+-")
	i := len(text) - len(",000")
	return 1 <= i && i <= 3 && (text[i] == '.' || text[i] == ',') &&
		text[0] != '0' && allDigits(text[:i]) && allDigits(text[i+1:])
}
