package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lockstep-train/lockstep/internal/fault"
)

// The layout comes from a fixed amount of the file's top, so that it is the same
// however the rest is read. A thousand rows outvote any block of titles.
const (
	sampleBytes = 1 << 20
	sampleRows  = 1000
	// minSampleLines makes the sample grow where rows are very wide.
	minSampleLines = 4
	// separators are in the order that wins a tie: cells often hold commas, and
	// seldom tabs.
	separators = "\t;,"
)

var (
	separatorLine = regexp.MustCompile(`^(?i)"?sep=([^\r\n"\x{80}-\x{10ffff}])"?[,;\t]*(\r\n|\r|\n)`)
	// pandas gives this name to an unnamed index that it has read back.
	indexName = regexp.MustCompile(`^Unnamed: 0(\.\d+)*$`)
	// otherFormats are files that users bring in place of CSV, by their first bytes.
	otherFormats = []struct{ magic, name string }{
		{"PK\x03\x04", "a zip archive or an Excel workbook"},
		{"\xd0\xcf\x11\xe0", "an Excel workbook"},
		{"PAR1\x15", "a Parquet file"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd"},
		{"\xfd7zXZ", "compressed with xz"},
		{"BZh9", "compressed with bzip2"},
		{gzipMagic, "gzipped twice"},
		{`{"`, "JSON"},
		{`[{`, "JSON"},
		{"<!DOCTYPE", "a web page"},
		{"<!doctype", "a web page"},
		{"<?xml", "XML"},
		{"version https://git-lfs", "a Git LFS pointer"},
	}
)

// layout is what the top of a file says about how to read the rest.
type layout struct {
	separator byte
	line      int           // of the header
	names     []string      // the header's cells, "" where unnamed
	rowWidth  int           // cells in a usual row: may differ from the header's by empty ones
	marks     []decimalMark // for each of names
}

// sampleRow is a record near the top of the file that is not blank.
type sampleRow struct {
	cells []string
	line  int
	end   int // offset of the next record
}

// readLayout works out the layout and leaves src just past the header.
func readLayout(src *source) (*layout, error) {
	text, last, err := src.peek(sampleBytes)
	if err == nil && !last && countLines(text) < minSampleLines {
		text, last, err = src.peek(maxRowBytes)
	}
	if err != nil {
		return nil, err
	}
	for _, format := range otherFormats {
		if strings.HasPrefix(text, format.magic) {
			return nil, fault.Inputf("%s is %s; give a CSV file, plain or gzipped", src.name, format.name)
		}
	}
	l, err := parseLayout(src, text, last)
	// A NUL alone proves nothing, since some exports pad cells with them.
	if strings.Contains(text, "\x00") && (err != nil || strings.Contains(strings.Join(l.names, ""), "\x00")) {
		return nil, fault.Inputf("%s holds NUL bytes, so it is binary, or UTF-16 without a byte-order mark; save it as CSV in UTF-8", src.name)
	}
	return l, err
}

func parseLayout(src *source, text string, last bool) (*layout, error) {
	candidates := separators
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		candidates, text = match[1], text[len(match[0]):]
		src.skip(match[0])
	}
	l := new(layout)
	var rows []sampleRow
	var scanErr error
	best := -1
	for _, separator := range []byte(candidates) {
		sampled, err := sample(src, text, last, separator)
		width, votes := usualWidth(sampled)
		if width < 2 {
			votes = 0
		}
		// Where nothing splits the rows, a stray comma is the one to complain of.
		if votes > best || best == 0 {
			l.separator, rows, scanErr, best = separator, sampled, err, votes
		}
	}
	switch {
	case len(rows) < 2 && scanErr != nil:
		return nil, scanErr
	case len(rows) == 0 && !last:
		return nil, src.longRowError()
	case len(rows) == 0:
		return nil, fault.Inputf("%s is empty; it needs a line of column names and rows below it", src.name)
	}

	rows = rows[titleRows(rows):]
	header := rows[0]
	src.skip(text[:min(header.end, len(text))])
	rows = slices.DeleteFunc(rows[1:], func(row sampleRow) bool { return slices.Equal(row.cells, header.cells) })
	l.line = header.line
	for _, name := range header.cells {
		if !utf8.ValidString(name) {
			return nil, fault.Inputf("%s, line %d: the column name %s %s", src.name, l.line, quoted(name), notUTF8)
		}
		l.names = append(l.names, strings.Clone(normalize(name)))
	}
	if l.rowWidth, _ = usualWidth(rows); l.rowWidth < usedWidth(l.names) {
		l.rowWidth = len(l.names)
	}
	columns := sampleColumns(rows, len(l.names))
	if i := dataInHeader(header.cells, columns); i >= 0 {
		return nil, fault.Inputf("%s seems to have no header: line %d has %s for the name of column %d, which looks like the data below it; "+
			"put a line of column names, in words, at the top", src.name, l.line, quoted(l.names[i]), i+1)
	}
	l.marks = decimalMarks(columns, l.separator)
	return l, nil
}

// sample splits the top of the file with one separator, up to the first fault.
func sample(src *source, text string, last bool, separator byte) (rows []sampleRow, err error) {
	if !last {
		text = wholeRecords(text, separator)
	}
	s := scanner{chunk: chunk{text, src.line}, separator: separator}
	var cells []span
	for s.more() && len(rows) < sampleRows {
		row := sampleRow{line: s.line}
		if cells, err = s.record(cells[:0]); err != nil {
			return rows, fault.Inputf("%s, line %d: %w", src.name, row.line, err)
		}
		row.cells, row.end = make([]string, len(cells)), s.pos
		for i, at := range cells {
			row.cells[i] = s.cell(at)
		}
		if usedWidth(row.cells) > 0 {
			rows = append(rows, row)
		}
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

// titleRows counts the rows above the header, which is the first row to fill
// more than half of the columns in use.
func titleRows(rows []sampleRow) int {
	width, _ := usualWidth(rows)
	used := map[int]bool{}
	filled := make([]int, len(rows))
	for r, row := range rows {
		for i, cell := range row.cells[:min(width, len(row.cells))] {
			if cell != "" {
				used[i] = true
				filled[r]++
			}
		}
		if len(row.cells) == 2 && row.cells[0] == "" { // one name beside an unnamed index
			filled[r]++
		}
	}
	return max(0, slices.IndexFunc(filled, func(n int) bool { return 2*n > len(used) }))
}

// sampleColumn is the top of one column, less its missing cells.
type sampleColumn struct {
	cells   []string
	numeric bool // most cells are meant as numbers
}

func sampleColumns(rows []sampleRow, width int) []sampleColumn {
	columns := make([]sampleColumn, width)
	for _, row := range rows {
		for i, cell := range row.cells[:min(width, len(row.cells))] {
			if !isMissingNumber(cell) {
				columns[i].cells = append(columns[i].cells, cell)
			}
		}
	}
	for i, column := range columns {
		numbers := 0
		for _, cell := range column.cells {
			if meantAsNumber(cell) {
				numbers++
			}
		}
		columns[i].numeric = 2*numbers > len(column.cells)
	}
	return columns
}

// dataInHeader returns a column whose name shows the supposed header to be a row
// of data, or -1. One word above a column of numbers proves a real header.
func dataInHeader(names []string, columns []sampleColumn) int {
	var numbered, recurring []int
	for i, name := range names {
		switch column := columns[i]; {
		case isMissingNumber(name):
		case column.numeric && !meantAsNumber(name):
			return -1
		case column.numeric:
			numbered = append(numbered, i)
		case slices.Contains(column.cells, name):
			recurring = append(recurring, i)
		}
	}
	switch {
	case len(numbered) > 0 && !countsUp(names, numbered):
		return numbered[0]
	case 2*len(recurring) >= len(names):
		return recurring[0]
	}
	return -1
}

// countsUp reports whether the names at some positions are 0, 1, 2, ..., as
// pandas calls an array's columns, or successive years.
func countsUp(names []string, positions []int) bool {
	const firstYear, lastYear, shortestRun = 1900, 2100, 3
	first, _ := strconv.Atoi(names[positions[0]])
	for step, i := range positions {
		if names[i] != strconv.Itoa(first+step) {
			return false
		}
	}
	return len(positions) >= shortestRun && (first == 0 || firstYear <= first && first <= lastYear)
}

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
	// Semicolons hint at a country where 1.234 is a whole number, and commas
	// between cells at one where 1,234 is.
	usual := unsettled
	switch points, commas := slices.Contains(marks, point), slices.Contains(marks, comma); {
	case !commas && (points || separator != ';'):
		usual = point
	case commas && !points && separator != ',':
		usual = comma
	}
	for i := range marks {
		if marks[i] == unsettled {
			marks[i] = usual
		}
	}
	return marks
}

// isIndex reports whether column i is a row index that pandas or R wrote.
func (l *layout) isIndex(i int) bool {
	return i == 0 && l.names[i] == "" || indexName.MatchString(l.names[i])
}
