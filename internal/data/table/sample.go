package table

import (
	"errors"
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

// separators are in the order that wins a tie: cells often hold commas, and
// seldom tabs. A bar, which also joins tags, wins one only with more columns.
const separators = "\t;,|"

// splitting is the top of a file as one separator splits it.
type splitting struct {
	separator byte
	rows      []sampleRow
	err       error // what ended the rows
	width     int
	agreement float64 // the share of rows that have the width, or 0 if that is 1
}

// bestSplit finds the separator that splits the top rows most evenly, unless one is given.
func bestSplit(name, text string, line int, last bool, given string, o *Options) (best splitting) {
	candidates := given
	if given == "" {
		candidates = separators
		if strings.Count(text, "\t") == strings.Count(text, ",\t")+strings.Count(text, ";\t") {
			candidates = strings.Trim(candidates, "\t") // any tabs only pad other separators
		}
	}
	var tied byte
	for i, separator := range []byte(candidates) {
		s := splitting{separator: separator}
		s.rows, s.err = sample(name, text, line, last, separator)
		var votes int
		if s.width, votes = usualWidth(s.rows); s.width > 1 {
			// A share, since a wrong separator misses quotes and so finds more rows.
			s.agreement = float64(votes) / float64(len(s.rows)+1)
		}
		switch {
		case i == 0 || s.agreement > best.agreement:
			best, tied = s, 0
		case s.agreement < best.agreement:
		case s.agreement == 0: // where nothing splits the rows, a stray comma is the one to complain of
			if errors.Is(s.err, errTooWide) || separator == ',' && !errors.Is(best.err, errTooWide) {
				best = s
			}
		case separator == '|' && s.width > best.width:
			best, tied = s, best.separator
		default:
			tied = separator
		}
	}
	if tied != 0 {
		o.notef("%s is split at %q, though %q splits it as evenly; pass --separator if that is wrong",
			name, string(rune(best.separator)), string(rune(tied)))
	}
	return best
}
