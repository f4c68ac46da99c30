package table

import (
	"slices"
	"strings"
)

// decimalMark is what a column writes before its decimals.
type decimalMark struct {
	char byte
	// sure lets a lone mark of the other sort separate thousands, as in 1,234.
	sure bool
}

var (
	point = decimalMark{'.', true}
	comma = decimalMark{',', true}
	// unsettled accepts either mark, but not where it could separate thousands.
	unsettled = decimalMark{}

	namedMarks = map[string]decimalMark{"point": point, "comma": comma}
)

// decimalMarks gives each column the mark that its own top shows, or else the
// one that the other columns agree on.
func decimalMarks(columns []sampleColumn, separator byte, o *Options) []decimalMark {
	if mark, given := namedMarks[o.Decimal]; given {
		return slices.Repeat([]decimalMark{mark}, len(columns))
	}
	marks := make([]decimalMark, len(columns))
	for i, column := range columns {
		if column.kind != Number {
			continue
		}
		votes := map[decimalMark]int{}
		for _, cell := range column.cells {
			if mark := markShown(cell); mark != unsettled {
				if votes[mark]++; 2*votes[mark] > len(column.cells) {
					break
				}
			}
		}
		switch {
		case votes[comma] > votes[point]:
			marks[i] = comma
		case votes[point] > 0:
			marks[i] = point
		}
	}
	points, commas := slices.Contains(marks, point), slices.Contains(marks, comma)
	for i, column := range columns {
		switch {
		case marks[i] != unsettled:
		case commas: // with commas between cells too, 1,234 is more often a whole number
			if !points && separator != ',' {
				marks[i] = decimalMark{',', separator == ';'} // between tabs, 1,2 may be a list
			}
		case points:
			marks[i] = point
		// Semicolons come from countries where 1.234 is a whole number. Tabs come
		// from anywhere, but a program that prints three decimals never prints 950.
		case separator == ',' || separator != ';' && !slices.ContainsFunc(column.cells, allDigits):
			marks[i] = decimalMark{char: '.'}
		}
	}
	return marks
}

// ownMark is the mark of a column of strings in a typed source, where other columns say nothing of it.
func (c *cells) ownMark(o *Options) decimalMark {
	top := make([]sampleRow, min(c.rows, sampleRows))
	for row := range top {
		top[row].cells = []string{c.at(row)}
	}
	return decimalMarks(sampleColumns(top, 1), ',', o)[0]
}

// markShown returns the mark that a cell proves its column to use: unsettled if
// it is a number with either mark or with neither.
func markShown(text string) decimalMark {
	if !strings.ContainsAny(text, ".,") {
		return unsettled
	}
	_, withPoint := point.parse(text)
	_, withComma := comma.parse(text)
	switch {
	case withPoint == withComma:
		return unsettled
	case withPoint:
		return point
	}
	return comma
}

// couldBeThousands reports whether text has the shape of 1,234 or 12.345.
func couldBeThousands(text string) bool {
	text = strings.TrimLeft(text, "+-−")
	i := len(text) - len(",000")
	return 1 <= i && i <= 3 && (text[i] == '.' || text[i] == ',') &&
		text[0] != '0' && allDigits(text[:i]) && allDigits(text[i+1:])
}
