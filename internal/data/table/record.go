package table

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// maxColumns is above any table that suits a dense network, and bounds the memory of a row.
const maxColumns = 20_000

var (
	errTooWide       = fmt.Errorf("more than %d columns, the most that can be read; save only those that are needed", maxColumns)
	errUnclosedQuote = errors.New(`a quote opens a cell and is never closed; close it or remove it`)
	errAfterQuote    = errors.New(`a quoted cell goes on after its closing quote, or that quote is missing; ` +
		`put the whole cell in quotes and write each quote inside it as ""`)
)

// record is a row of cells. Each lies strictly between two successive bounds,
// with its quotes and spaces.
type record struct {
	text   string
	bounds []int32
}

func (r record) width() int { return len(r.bounds) - 1 }

func (r record) cell(i int) string { return unquote(r.text[r.bounds[i]+1 : r.bounds[i+1]]) }

// raw returns the row as the file has it.
func (r record) raw() string { return r.text[r.bounds[0]+1 : r.bounds[r.width()]] }

// firstFilled returns the first cell that is not empty, or "".
func (r record) firstFilled() (cell string) {
	for i := 0; cell == "" && i < r.width(); i++ {
		cell = r.cell(i)
	}
	return cell
}

// unquote returns what a cell says, without its quotes and surrounding spaces.
func unquote(raw string) string {
	for raw != "" && isPadding(raw[0], 0) {
		raw = raw[1:]
	}
	if raw != "" && raw[0] == '"' {
		if raw = raw[1:strings.LastIndexByte(raw, '"')]; strings.IndexByte(raw, '"') >= 0 {
			raw = strings.ReplaceAll(raw, `""`, `"`)
		}
	}
	return trim(raw)
}

// scanner splits text into records as RFC 4180 does, but allows any line end,
// spaces around quotes, and a literal quote inside an unquoted cell.
type scanner struct {
	text      string
	separator byte
	pos       int
	line      int // the lines before pos

	// Just past the next of each byte that interrupts plain cells. They are
	// searched for again only once passed, so one that is absent costs nothing.
	quote, lineFeed, carriageReturn int
}

func (s *scanner) more() bool { return s.pos < len(s.text) }

// next returns the index of the first b from i on, or the length of the text.
func (s *scanner) next(past *int, b byte, i int) int {
	if *past <= i {
		*past = indexFrom(s.text, i, b) + 1
	}
	return *past - 1
}

// record appends the bounds of the next record's cells.
func (s *scanner) record(bounds []int32) ([]int32, error) {
	text, separator, i := s.text, s.separator, s.pos
	limit := len(bounds) + maxColumns
	for bounds = append(bounds, int32(i-1)); ; i++ {
		lineEnd := min(s.next(&s.lineFeed, '\n', i), s.next(&s.carriageReturn, '\r', i))
		if i+1 < len(text) && text[i] == separator && text[i+1] == '"' { // as between all the cells of some files
			bounds, i = append(bounds, int32(i)), i+1
		} else {
			stop := min(lineEnd, s.next(&s.quote, '"', i))
			bounds, i = appendSeparators(bounds, text, i, stop, separator, limit), stop
		}
		switch {
		case len(bounds) > limit:
			return bounds[:limit+1], errTooWide
		case i == lineEnd:
			s.pos = i + 1
			if strings.HasPrefix(text[i:], "\r\n") {
				s.pos++
			}
			s.line++
			return append(bounds, int32(i)), nil
		case opensCell(text, i, separator):
			end := closingQuote(text, i)
			if end == len(text) {
				return bounds, errUnclosedQuote
			}
			if end > lineEnd {
				s.line += countLines(text[i:end])
			}
			for i = end; i+1 < len(text) && isPadding(text[i+1], separator); {
				i++
			}
			if i+1 < len(text) && !endsCell(text[i+1], separator) {
				return bounds, errAfterQuote
			}
		}
	}
}

// appendSeparators appends the index of each one in text[from:to], but stops soon after bounds passes a limit.
func appendSeparators(bounds []int32, text string, from, to int, separator byte, limit int) []int32 {
	pattern := ones * uint64(separator)
	for ; from < to && len(bounds) <= limit; from += 64 {
		var found uint64 // a bit for each of 64 bytes
		if from+64 <= len(text) {
			t := text[from : from+64]
			found = matches(load(t, 0), pattern) | matches(load(t, 8), pattern)<<8 |
				matches(load(t, 16), pattern)<<16 | matches(load(t, 24), pattern)<<24
			if to-from > 32 {
				found |= matches(load(t, 32), pattern)<<32 | matches(load(t, 40), pattern)<<40 |
					matches(load(t, 48), pattern)<<48 | matches(load(t, 56), pattern)<<56
			}
		} else {
			for i, b := range []byte(text[from:to]) {
				if b == separator {
					found |= 1 << i
				}
			}
		}
		found &= 1<<uint(to-from) - 1
		n := len(bounds)
		bounds = slices.Grow(bounds, 64)[:n+64]
		for ; found != 0; found &= found - 1 {
			bounds[n] = int32(from + bits.TrailingZeros64(found))
			n++
		}
		bounds = bounds[:n]
	}
	return bounds
}

// wholeRecords returns text up to its last line end outside quotes. It visits
// only the quotes, since it runs on one core ahead of all the parsers.
func wholeRecords(text string, separator byte) string {
	text = strings.TrimSuffix(text, "\r") // its \n may be yet to come
	cut := 0
	for from := 0; ; {
		quote := indexFrom(text, from, '"')
		for i := quote - 1; i >= from; i-- {
			if isLineEnd(text[i]) {
				cut = i + 1
				break
			}
		}
		if quote < len(text) && opensCell(text, quote, separator) {
			quote = closingQuote(text, quote)
		}
		if quote == len(text) {
			return text[:cut]
		}
		from = quote + 1
	}
}

// opensCell reports whether only padding precedes a quote in its cell.
func opensCell(text string, quote int, separator byte) bool {
	for quote > 0 && isPadding(text[quote-1], separator) {
		quote--
	}
	return quote == 0 || endsCell(text[quote-1], separator)
}

// closingQuote returns the index of the quote that closes the one at open, or the length of the text.
func closingQuote(text string, open int) int {
	i := indexFrom(text, open+1, '"')
	for i+1 < len(text) && text[i+1] == '"' {
		i = indexFrom(text, i+2, '"')
	}
	return i
}

func isLineEnd(b byte) bool            { return b == '\n' || b == '\r' }
func endsCell(b, separator byte) bool  { return b == separator || isLineEnd(b) }
func isPadding(b, separator byte) bool { return (b == ' ' || b == '\t') && b != separator }

func countLines(text string) int {
	n := strings.Count(text, "\n")
	if returns := strings.Count(text, "\r"); returns > 0 {
		n += returns - strings.Count(text, "\r\n")
	}
	return n
}
