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

// columnMark is a column's decimal mark in one file.
type columnMark struct {
	decimalMark
	style markStyle
}

// markStyle is the set of ways in which a column's files write numbers. It is empty if none tells.
type markStyle uint8

const (
	plainPoints markStyle = 1 << iota // as in a clean file, so not worth remembering
	notablePoints
	decimalCommas
)

// name is what a model should remember, or "" for nothing: files that disagree cannot settle another.
func (s markStyle) name() string {
	switch s {
	case decimalCommas:
		return "comma"
	case notablePoints, notablePoints | plainPoints:
		return "point"
	}
	return ""
}

// decimalMarks gives each column the mark that its own top shows, or else the
// one that the other columns agree on, or else that of the training table.
func decimalMarks(columns []sampleColumn, separator byte, o *Options) []columnMark {
	given, flagged := namedMarks[o.Decimal]
	shown := make([]decimalMark, len(columns))
	// Columns that are written as they were in training say nothing new of the others.
	asTrained := !flagged
	for i, column := range columns {
		if shown[i] = given; !flagged {
			shown[i] = column.markShown()
		}
		asTrained = asTrained && (shown[i] == unsettled || shown[i] == column.mark)
	}
	points, commas := slices.Contains(shown, point), slices.Contains(shown, comma)
	marks := make([]columnMark, len(columns))
	for i, column := range columns {
		mark := shown[i]
		switch {
		case mark != unsettled:
		case column.mark != unsettled && (asTrained || commas && (points || separator == ',' || column.mark == comma)):
			mark = column.mark
			column.noteTrainedMark(o)
		case commas: // with commas between cells too, 1,234 is more often a whole number
			if !points && separator != ',' {
				mark = decimalMark{',', separator == ';'} // between tabs, 1,2 may be a list
			}
		case points:
			mark = point
		// Semicolons come from countries where 1.234 is a whole number. Tabs come
		// from anywhere, but a program that prints three decimals never prints 950.
		case separator == ',' || separator != ';' && !slices.ContainsFunc(column.cells, allDigits):
			mark = decimalMark{char: '.'}
		}
		switch marks[i].decimalMark = mark; {
		case mark.char == ',':
			marks[i].style = decimalCommas
		case mark != point:
		case commas || column.mark == point || column.needsPoint(flagged && separator != ','):
			marks[i].style = notablePoints
		default:
			marks[i].style = plainPoints
		}
	}
	return marks
}

// markShown returns the mark that most of a column's clear cells have.
func (c sampleColumn) markShown() decimalMark {
	if c.kind != Number {
		return unsettled
	}
	votes := map[decimalMark]int{}
	for _, cell := range c.cells {
		if mark := markShown(cell); mark != unsettled {
			if votes[mark]++; 2*votes[mark] > len(c.cells) {
				break
			}
		}
	}
	switch {
	case votes[comma] > votes[point]:
		return comma
	case votes[point] > 0:
		return point
	}
	return unsettled
}

// needsPoint reports whether a column with points has cells that would be refused in a file
// of their own: those with commas between thousands, and 1.234 where it took a flag to read it.
func (c sampleColumn) needsPoint(byFlag bool) bool {
	return c.kind == Number && slices.ContainsFunc(c.cells, func(cell string) bool {
		return strings.Contains(cell, ",") || byFlag && couldBeThousands(cell)
	})
}

// noteTrainedMark tells of a cell whose point is taken to separate thousands, which nothing in its file shows.
func (c sampleColumn) noteTrainedMark(o *Options) {
	i := slices.IndexFunc(c.cells, func(cell string) bool { return couldBeThousands(cell) && strings.Contains(cell, ".") })
	if i >= 0 && c.mark == comma {
		o.notef("column %s: %s is read as a whole number, since the training table had decimal commas; pass --decimal point if that is wrong",
			quoted(c.name), quoted(c.cells[i]))
	}
}

// ownMark is the mark of a column of strings in a typed source, where other columns say nothing of it.
func (c *cells) ownMark(rules columnRules, o *Options) columnMark {
	top := make([]sampleRow, min(c.rows, sampleRows))
	for row := range top {
		top[row].cells = []string{c.at(row)}
	}
	return decimalMarks(sampleColumns(top, []columnRules{rules}), ',', o)[0]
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
