package table

import "regexp"

// Words among numbers or dates are slips, and so errors, when there are few of
// them or when a few words recur among many different values, as "unknown" does
// among prices. Otherwise the column is codes, such as ticket numbers or 2, 4, more.
const (
	strayShare     = 10 // at most one cell in this many
	strayCells     = 2  // or this many, outnumbered, in a file too short for a share
	recurringWords = 3
	manyValues     = 20 // more distinct values than a scale or a set of codes has
)

// placeholder matches a dash or a spreadsheet's error, such as #DIV/0!. They stand
// where a value should be, so no number of them shows that a column holds labels.
var placeholder = regexp.MustCompile(`^([-–—]|#[¡¿]?[\p{Lu}/0]+[!?]|Err:5\d\d)$`)

// meantAs reports whether a cell is plainly a Number or a Time, readable or not.
func meantAs(kind Kind, text string) bool {
	if kind == Time {
		_, ok := parseTime(text)
		return ok
	}
	return meantAsNumber(text)
}

// tally counts the cells that are meant as some kind, and the words.
type tally struct{ values, words, distinctValues, distinctWords int }

func (t *tally) add(kind Kind, text string, cells int) {
	switch {
	case isMissingNumber(text), placeholder.MatchString(text):
	case meantAs(kind, text):
		t.values += cells
		t.distinctValues++
	default:
		t.words += cells
		t.distinctWords++
	}
}

// holds reports whether a column read as categories is really of another kind,
// with some cells disguised or replaced by stray words. It adds to the tally.
func (t *tally) holds(kind Kind, c *Column, counts []int) bool {
	for code, n := range counts {
		t.add(kind, c.Values[code], n)
		if t.distinctWords > recurringWords && t.words*strayShare > len(c.Codes) {
			return false // spares a column of names most of its pattern matches
		}
	}
	return t.values > 0 && t.words*strayShare <= t.values+t.words ||
		t.words <= strayCells && t.words < t.values ||
		t.distinctWords <= recurringWords && t.distinctValues > manyValues
}

// mostlyNumbers reports whether most cells of a Category, among the values that it kept, are readable numbers.
func mostlyNumbers(c *Column, counts []int) bool {
	lead := 0
	for code, n := range counts {
		if _, ok := point.parse(c.Values[code]); ok || markShown(c.Values[code]) == comma {
			lead += n
		} else {
			lead -= n
		}
	}
	return lead > 0
}

// frequencies counts the rows of each of a column's Values.
func frequencies(c *Column) []int {
	counts := make([]int, len(c.Values))
	for _, code := range c.Codes {
		if code >= 0 {
			counts[code]++
		}
	}
	return counts
}
