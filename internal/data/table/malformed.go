package table

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Words among numbers or dates are typos, and so errors, when there are few of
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
// with some cells badly formatted or replaced by stray words. It adds to the tally.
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

const (
	plainPattern   = `(\d+[.,]?\d*|[.,]\d+)`
	groupedPattern = `(\d{1,3}(,\d\d)*(,\d{3})+(\.\d*)?|\d{1,3}(\.\d{3})+(,\d*)?|\d{1,3}([\pZ'’_]\d{3})+([.,]\d*)?)`
	numberPattern  = `(` + plainPattern + `|` + groupedPattern + `)`
	signPattern    = `[-+−(]?\pZ*`
	moneyPattern   = `([A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|kr\.?|zł|Kč|Rs\.?|円|元)`
)

// unreadFormats are the ways in which a cell is plainly meant as a number, yet is
// not read as one. Such cells must never pass for categories.
var unreadFormats = []struct {
	pattern func() *regexp.Regexp
	problem string
}{
	{wholeCell(`[-+]?(?i:inf|infinity|∞)`), "is infinite; write a finite number or leave the cell empty"},
	{wholeCell(`[-+]?` + plainPattern + `[eE]\+?0*([3-9]\d\d|[1-9]\d{3,})|[-+]?\d{309,}\.?\d*`),
		"is too large for a 64-bit number; correct it or leave the cell empty"},
	{wholeCell(signPattern + numberPattern + `\pZ*[%‰％]\)?`), "has a percent sign; save the column as plain numbers"},
	{wholeCell(signPattern + `(` + moneyPattern + `\pZ*` + signPattern + numberPattern + `|` + numberPattern + `\pZ*` + moneyPattern + `)\)?`),
		"has a currency sign; save the column as plain numbers"},
	{wholeCell(`\(` + numberPattern + `\)|` + numberPattern + `-|(–|[-−]\pZ+)` + numberPattern), "has an unusual minus sign; write a negative number as -12.5"},
	{wholeCell(signPattern + groupedPattern), "has unusual thousands separators; save the column without them"},
	{wholeCell(`'-?` + plainPattern + `|="-?` + plainPattern + `"`), "is a number that a spreadsheet marked as text; save the column as plain numbers"},
	{wholeCell(`[-－]?\p{Nd}+([.,．]\p{Nd}+)?`), "has digits other than 0 to 9; type it with those"},
}

// wholeCell compiles at first use, which saves most commands 3 ms.
func wholeCell(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)$`) })
}

// whyNotNumber says what is wrong with a cell that its column's mark refused.
func whyNotNumber(text string) string {
	switch {
	case couldBeThousands(text):
		return "could have a thousands separator or three decimals, and the top of the file does not show which; " +
			"pass --decimal point or --decimal comma"
	case markShown(text) != unsettled:
		return "has another decimal mark than the one taken from --decimal, the top of the file or the training table; use points or commas throughout, or pass --decimal"
	}
	return cmp.Or(formatProblem(text), "is not a number; correct it or leave the cell empty")
}

// formatProblem returns what is wrong with a number in one of unreadFormats, or "".
func formatProblem(text string) string {
	if !strings.ContainsFunc(text, unicode.IsDigit) && !strings.ContainsAny(text, "fF∞") {
		return "" // as most words are, with no pattern tried
	}
	for _, d := range unreadFormats {
		if d.pattern().MatchString(text) {
			return d.problem
		}
	}
	return ""
}

// meantAsNumber reports whether a cell is a number in any format, readable or not.
func meantAsNumber(text string) bool {
	_, ok := unsettled.parse(text)
	return ok || couldBeThousands(text) || formatProblem(text) != ""
}
