package table

import (
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/parallel"
)

// sampleRow is a record near the top of the file that is not blank.
type sampleRow struct {
	cells []string
	line  int
	end   int // offset of the next record
}

// sample splits the top of the file with one separator, up to the first error.
// The text starts on the given line.
func sample(name, text string, line int, last bool, separator byte) (rows []sampleRow, err error) {
	if !last {
		text = wholeRecords(text, separator)
	}
	s := scanner{text: text, separator: separator, line: line}
	r := record{text: text}
	for cells := 0; s.more() && len(rows) < sampleRows && cells < sampleBytes; {
		row := sampleRow{line: s.line}
		if r.bounds, err = s.record(r.bounds[:0]); err != nil {
			return rows, inputerr.Errorf("%s, line %d: %w", name, row.line, err)
		}
		if r.firstFilled() == "" {
			continue
		}
		row.cells, row.end = make([]string, r.width()), min(s.pos, len(text))
		for i := range row.cells {
			row.cells[i] = r.cell(i)
		}
		rows, cells = append(rows, row), cells+r.width()
	}
	return rows, nil
}

// usualWidth returns the commonest number of cells, and how many rows have it.
func usualWidth(rows []sampleRow) (width, votes int) {
	count := map[int]int{}
	for _, row := range rows {
		n := len(row.cells)
		if count[n]++; count[n] > votes {
			width, votes = n, count[n]
		}
	}
	return width, votes
}

// usedWidth counts cells up to the last that is not empty.
func usedWidth(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// sampleColumn is the top of one column, less its missing cells.
type sampleColumn struct {
	columnRules
	cells  []string
	kind   Kind // Number or Time if most cells are meant as such
	filled bool // some cell is not empty, if only with NA
}

// indexKind is the column's kind as nameIndex wants it.
func (c sampleColumn) indexKind() Kind {
	if c.kind == Time {
		return Time
	}
	for _, cell := range c.cells {
		if !allDigits(strings.TrimPrefix(CategoryValue(cell), "-")) {
			return Category
		}
	}
	return Number
}

func sampleColumns(rows []sampleRow, rules []columnRules) []sampleColumn {
	width := len(rules)
	columns := make([]sampleColumn, width)
	for i := range columns {
		columns[i].columnRules = rules[i]
	}
	for _, row := range rows {
		for i, cell := range row.cells[:min(width, len(row.cells))] {
			columns[i].filled = columns[i].filled || cell != ""
			if !isMissingNumber(cell) && !rules[i].words.has(cell) {
				columns[i].cells = append(columns[i].cells, cell)
			}
		}
	}
	parallel.For(width, func(i int) {
		column := columns[i]
		columns[i].kind = Category
		for _, kind := range []Kind{Time, Number} {
			var t tally
			for _, cell := range column.cells {
				if t.add(kind, cell, 1); 2*max(t.values, t.words) > len(column.cells) {
					break
				}
			}
			if t.values > t.words {
				columns[i].kind = kind
				break
			}
		}
	})
	return columns
}
