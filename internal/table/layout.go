package table

import (
	"regexp"
	"slices"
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
	// UTF-16 has one in its first character.
	nul := strings.IndexByte(text, 0)
	if nul >= 0 && (nul < 2 || err != nil || strings.Contains(strings.Join(l.names, ""), "\x00")) {
		return nil, fault.Inputf("%s holds NUL bytes, so it is binary, or UTF-16 without a byte-order mark; save it as CSV in UTF-8", src.name)
	}
	return l, err
}

func parseLayout(src *source, text string, last bool) (*layout, error) {
	candidates := separators
	if strings.Count(text, "\t") == strings.Count(text, ",\t")+strings.Count(text, ";\t") {
		candidates = strings.Trim(candidates, "\t") // any tabs only pad other separators
	}
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		candidates, text = match[1], text[len(match[0]):]
		src.skip(match[0])
	}
	l := new(layout)
	var rows []sampleRow
	var scanErr error
	best := -1.0
	for _, separator := range []byte(candidates) {
		sampled, err := sample(src, text, last, separator)
		width, votes := usualWidth(sampled)
		// A share, since a wrong separator misses quotes and so finds more rows.
		agreement := float64(votes) / float64(len(sampled)+1)
		if width < 2 {
			agreement = 0
		}
		// Where nothing splits the rows, a stray comma is the one to complain of.
		if agreement > best || best == 0 {
			l.separator, rows, scanErr, best = separator, sampled, err, agreement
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

// isIndex reports whether column i is a row index that pandas or R wrote.
func (l *layout) isIndex(i int) bool {
	return i == 0 && l.names[i] == "" || indexName.MatchString(l.names[i])
}
