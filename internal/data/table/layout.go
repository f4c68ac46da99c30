package table

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// The layout comes from a fixed length of the file's top, so that it is the same
// however the rest is read. A thousand rows outvote any block of titles.
const (
	sampleBytes = 1 << 20
	sampleRows  = 1000
	// minSampleLines makes the sample grow where rows are very wide.
	minSampleLines = 4
)

var (
	separatorLine = regexp.MustCompile(`^(?i)"?sep=([^\r\n"\x{80}-\x{10ffff}])"?[,;\t]*(\r\n|\r|\n)`)
	// otherFormats are files that users bring in place of CSV, by their first bytes.
	otherFormats = []struct{ magic, name string }{
		{"PK\x03\x04", "a zip archive or an Excel workbook"},
		{"\xd0\xcf\x11\xe0", "an Excel workbook"},
		{zstdMagic, "compressed twice"},
		{"\xfd7zXZ", "compressed with xz"},
		{"BZh9", "compressed with bzip2"},
		{gzipMagic, "compressed twice"},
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
	separator  byte
	header     []string     // its cells, or nil if there is none
	headerLine int          // or 0
	firstLine  int          // of what follows the header
	width      int          // cells in the header, or else in a usual row
	rowWidth   int          // cells in a usual row: may differ from the header's by empty ones
	columns    []string     // a name for each of width, or "" for one that is left out
	marks      []columnMark // likewise
}

// readLayout works out the layout and leaves src just past the header.
func readLayout(src *source, o *Options) (*layout, error) {
	text, last, err := src.peek(sampleBytes)
	if err == nil && !last && countLines(text) < minSampleLines {
		text, last, err = src.peek(maxRowBytes)
	}
	if err != nil {
		return nil, err
	}
	if encryptedParquet(text) {
		return nil, unsupportedParquet(src.name, "encryption")
	}
	if strings.HasPrefix(text, parquetMagic) {
		return nil, inputerr.Errorf("%s is Parquet, which is read from its end, so it cannot be piped or compressed as a whole; "+
			"give the path of a plain .parquet file", src.name)
	}
	for _, format := range otherFormats {
		if strings.HasPrefix(text, format.magic) {
			return nil, inputerr.Errorf("%s is %s; give a Parquet file, or a CSV file that is plain, gzip or zstd", src.name, format.name)
		}
	}
	l, err := parseLayout(src, text, last, o)
	// A NUL alone proves nothing, since some exports pad cells with them.
	// UTF-16 has one in its first character.
	nul := strings.IndexByte(text, 0)
	if nul >= 0 && (nul < 2 || err != nil || strings.Contains(strings.Join(l.header, ""), "\x00")) {
		return nil, inputerr.Errorf("%s holds NUL bytes, so it is binary, or UTF-16 without a byte-order mark; "+
			"save it as CSV in UTF-8, or pass --encoding utf-16le or utf-16be", src.name)
	}
	return l, err
}

func parseLayout(src *source, text string, last bool, o *Options) (*layout, error) {
	given, err := o.separator()
	if err != nil {
		return nil, err
	}
	l := &layout{firstLine: 1}
	skip := func(n int) {
		l.firstLine += countLines(text[:n])
		text, src.pending = text[n:], src.pending[n:]
	}
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		given = cmp.Or(given, match[1])
		skip(len(match[0]))
	}
	best := bestSplit(src.name, text, l.firstLine, last, given, o)
	rows := best.rows
	switch l.separator = best.separator; {
	case best.err != nil && (len(rows) < 2 || errors.Is(best.err, errTooWide)):
		return nil, best.err
	case len(rows) == 0 && !last && wholeRecords(text, l.separator) == "":
		return nil, inputerr.Errorf("%s, line %d%w", src.name, l.firstLine, errLongRow)
	case len(rows) == 0:
		return nil, inputerr.Errorf("%s is empty; it needs a line of column names and rows below it", src.name)
	}

	if o.Header == "no" { // nor are there titles, which could not be told from rows with few values
		l.width, l.rowWidth = best.width, best.width
		for i := range l.width {
			l.columns = append(l.columns, numberedName(i))
		}
		l.marks = decimalMarks(sampleColumns(rows, o.rulesByPlace(l.columns)), l.separator, o)
		return l, nil
	}
	rows = rows[titleRows(rows):]
	skip(rows[0].end)
	return l, l.readHeader(src.name, rows[0], rows[1:], o)
}

func (l *layout) readHeader(file string, header sampleRow, rows []sampleRow, o *Options) error {
	rows = slices.DeleteFunc(rows, func(row sampleRow) bool { return slices.Equal(row.cells, header.cells) })
	l.headerLine, l.width = header.line, len(header.cells)
	columns := sampleColumns(rows, o.rulesByPlace(header.cells))
	for i, name := range header.cells {
		if !utf8.ValidString(name) {
			return inputerr.Errorf("%s, line %d: the column name %s %s", file, l.headerLine, quoted(name), notUTF8)
		}
		name = strings.Clone(normalize(name))
		l.header = append(l.header, name)
		if isIndex(i, name) {
			name = nameIndex(file, i, columns[i].indexKind(), o)
		} else if name == "" && columns[i].filled {
			name = numberedName(i)
		}
		l.columns = append(l.columns, name)
	}
	if l.rowWidth, _ = usualWidth(rows); l.rowWidth < usedWidth(l.columns) {
		l.rowWidth = l.width
	}
	if i := dataInHeader(header.cells, columns); i >= 0 && o.Header != "yes" {
		return inputerr.Errorf("%s seems to have no header: line %d has %s for the name of column %d, which looks like the data below it; "+
			"pass --no-header to call the columns column1, column2 and so on, or --header yes if that line does name them",
			file, l.headerLine, quoted(l.header[i]), i+1)
	}
	l.marks = decimalMarks(columns, l.separator, o)
	return nil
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

// dataInHeader returns a column whose name shows the supposed header to be a row
// of data, or -1. One word above a column of numbers or dates proves a real header.
func dataInHeader(names []string, columns []sampleColumn) int {
	var numbered, recurring []int
	for i, name := range names {
		switch column := columns[i]; {
		case isMissingNumber(name), column.words.has(name):
		case column.kind != Category && !meantAs(column.kind, name):
			return -1
		case column.kind != Category:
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
