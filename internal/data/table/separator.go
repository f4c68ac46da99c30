package table

import (
	"errors"
	"strings"
)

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
	var rival byte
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
			best, rival = s, 0
		case s.agreement < best.agreement:
		case s.agreement == 0: // where nothing splits the rows, a stray comma is the one to complain of
			if errors.Is(s.err, errTooWide) || separator == ',' && !errors.Is(best.err, errTooWide) {
				best = s
			}
		case separator == '|' && s.width > best.width:
			best, rival = s, best.separator
		default:
			rival = separator
		}
	}
	if rival != 0 {
		o.notef("%s is split at %q, though %q splits it as evenly; pass --separator if that is wrong",
			name, string(rune(best.separator)), string(rune(rival)))
	}
	return best
}
