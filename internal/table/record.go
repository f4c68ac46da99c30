package table

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"strings"
)

var (
	errUnclosedQuote = errors.New(`a quote opens a cell and is never closed; close it or remove it`)
	errAfterQuote    = errors.New(`a quoted cell goes on after its closing quote, or that quote is missing; ` +
		`put the whole cell in quotes and write each quote inside it as ""`)
)

// span is where a cell lies in its chunk, quotes and spaces included. It holds
// no pointer, so the collector need not look at the cells of a chunk.
type span struct{ start, end int32 }

// scanner splits text into records as RFC 4180 does, but allows any line end,
// spaces around quotes, and a literal quote inside an unquoted cell.
type scanner struct {
	chunk     // line advances with pos
	separator byte
	pos       int
}

func (s *scanner) more() bool { return s.pos < len(s.text) }

// record appends the cells of the next record to cells.
func (s *scanner) record(cells []span) ([]span, error) {
	text, separator, i := s.text, s.separator, s.pos
	for start := i; ; i++ {
		// Eight bytes at a time while they hold no quote or line end: a branch on
		// each byte is mispredicted in nearly every cell.
		for ; i+8 <= len(text); i += 8 {
			word := binary.LittleEndian.Uint64([]byte(text[i : i+8]))
			stops := matches(word, '"') | matches(word, '\n') | matches(word, '\r')
			for found := matches(word, separator) & (stops ^ (stops - 1)); found != 0; found &= found - 1 {
				end := i + bits.TrailingZeros64(found)/8
				cells = append(cells, span{int32(start), int32(end)})
				start = end + 1
			}
			if stops != 0 {
				i += bits.TrailingZeros64(stops) / 8
				break
			}
		}
		switch {
		case i < len(text) && text[i] == separator:
			cells = append(cells, span{int32(start), int32(i)})
			start = i + 1
		case i == len(text) || isLineEnd(text[i]):
			s.pos = i + 1
			if strings.HasPrefix(text[i:], "\r\n") {
				s.pos++
			}
			s.line++
			return append(cells, span{int32(start), int32(i)}), nil
		case text[i] == '"' && opensCell(text, i, separator):
			end := closingQuote(text, i)
			if end < 0 {
				return cells, errUnclosedQuote
			}
			s.line += countLines(text[i:end])
			for i = end; i+1 < len(text) && isPadding(text[i+1], separator); {
				i++
			}
			if i+1 < len(text) && !endsCell(text[i+1], separator) {
				return cells, errAfterQuote
			}
			// Starting at the quote is what marks the cell as quoted.
			start += strings.IndexByte(text[start:], '"')
		}
	}
}

// matches sets the top bit of each byte of word that equals b, and no other bit.
func matches(word uint64, b byte) uint64 {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	word ^= ones * uint64(b)
	return ^((word&low + low) | word | low)
}

// cell returns what a cell says, without its quotes and surrounding spaces.
func (c *chunk) cell(at span) string {
	text := c.text[at.start:at.end]
	if text != "" && text[0] == '"' {
		text = strings.ReplaceAll(text[1:strings.LastIndexByte(text, '"')], `""`, `"`)
	}
	return trim(text)
}

// wholeRecords returns text up to its last line end outside quotes. It visits
// only the quotes, since it runs on one core ahead of all the parsers.
func wholeRecords(text string, separator byte) string {
	text = strings.TrimSuffix(text, "\r") // its \n may be yet to come
	cut := 0
	for from := 0; ; {
		unquoted, _, found := strings.Cut(text[from:], `"`)
		for i := len(unquoted) - 1; i >= 0; i-- {
			if isLineEnd(unquoted[i]) {
				cut = from + i + 1
				break
			}
		}
		quote := from + len(unquoted)
		if found && opensCell(text, quote, separator) {
			quote = closingQuote(text, quote)
		}
		if !found || quote < 0 {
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

// closingQuote returns the index of the quote that closes the one at open, or -1.
func closingQuote(text string, open int) int {
	for i := open + 1; ; i += 2 {
		n := strings.IndexByte(text[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n; !strings.HasPrefix(text[i:], `""`) {
			return i
		}
	}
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
