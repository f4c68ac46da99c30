package table

import (
	"regexp"
	"strconv"
	"strings"
)

// decimalMark is what a column writes before its decimals.
type decimalMark byte

const (
	point decimalMark = '.'
	comma decimalMark = ','
	// unsettled accepts either mark, but not where it could separate thousands.
	unsettled decimalMark = 0
)

// exactDigits is the most decimal digits that always fit a float64 exactly.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// ParseNumber reads a trimmed cell as a finite number with a decimal point and
// an optional exponent. The result has the same bits as strconv.ParseFloat's.
func ParseNumber(text string) (float64, bool) { return point.parse(text) }

func (m decimalMark) parse(text string) (float64, bool) {
	if m == unsettled {
		if m = markShown(text); m == unsettled && strings.ContainsAny(text, ".,") {
			return 0, false
		}
	}
	if value, ok := m.parseShort(text); ok {
		return value, true
	}
	// This keeps out what only Go calls a number: inf, nan, 0x1p3 and 1_000.
	for _, b := range []byte(text) {
		if b-'0' > 9 && b != byte(m) && b != '-' && b != '+' && b != 'e' && b != 'E' {
			return 0, false
		}
	}
	if text == "" { // common, and strconv would allocate an error for it
		return 0, false
	}
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		return 0, false
	}
	return value, true
}

// parseShort reads a plain decimal of a few digits, as most cells are. The
// digits and the power of ten are both exact, so the one division rounds
// correctly, and no compiler can fuse it with anything.
func (m decimalMark) parseShort(text string) (float64, bool) {
	text, negative := strings.CutPrefix(text, "-")
	if len(text) > exactDigits {
		return 0, false
	}
	var whole int64
	digits, decimals := len(text), 0
	for i := range len(text) {
		switch b := text[i]; {
		case b-'0' <= 9:
			whole = whole*10 + int64(b-'0')
		case b == byte(m) && m != unsettled && digits == len(text):
			digits, decimals = digits-1, len(text)-1-i
		default:
			return 0, false
		}
	}
	value := float64(whole) / powersOfTen[decimals]
	if negative {
		value = -value
	}
	return value, digits > 0
}

// markShown returns the mark that a cell proves its column to use: unsettled if
// it is no number, has no mark, or has one that could separate thousands.
func markShown(text string) decimalMark {
	i := strings.IndexAny(text, ".,")
	if i < 0 || couldBeThousands(text) {
		return unsettled
	}
	if _, ok := decimalMark(text[i]).parse(text); !ok {
		return unsettled
	}
	return decimalMark(text[i])
}

// couldBeThousands reports whether text has the shape of 1,234 or 12.345.
func couldBeThousands(text string) bool {
	text = strings.TrimLeft(text, "+-")
	i := len(text) - len(",000")
	return 1 <= i && i <= 3 && (text[i] == '.' || text[i] == ',') &&
		text[0] != '0' && allDigits(text[:i]) && allDigits(text[i+1:])
}

const (
	plainPattern   = `(\d+[.,]?\d*|[.,]\d+)`
	groupedPattern = `(\d{1,3}(,\d\d)*(,\d{3})+(\.\d*)?|\d{1,3}(\.\d{3})+(,\d*)?|\d{1,3}([\pZ'’_]\d{3})+([.,]\d*)?)`
	amountPattern  = `(` + plainPattern + `|` + groupedPattern + `)`
	signPattern    = `[-+−(]?\pZ*`
	moneyPattern   = `([A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|kr\.?|zł|Kč|Rs\.?|円|元)`
)

// disguises are the ways in which a cell is plainly meant as a number, yet is
// not read as one. Such cells must never pass for categories.
var disguises = []struct {
	pattern *regexp.Regexp
	problem string
}{
	{whole(`[-+]?(?i:inf|infinity|∞)`), "is infinite; write a finite number or leave the cell empty"},
	{whole(`[-+]?[1-9]\d{0,2}[.,]\d{3}`), "could have a thousands separator or three decimals, and the top of the file " +
		"does not show which; save the column without thousands separators, or with a fourth decimal"},
	{whole(`[-+]?` + plainPattern + `[eE]\+?0*([3-9]\d\d|[1-9]\d{3,})|[-+]?\d{309,}\.?\d*`),
		"is too large for a 64-bit number; correct it or leave the cell empty"},
	{whole(`[-+]?` + plainPattern + `([eE][-+]?\d+)?`),
		"has another decimal mark than the numbers at the top of the file; use points or commas throughout"},
	{whole(signPattern + groupedPattern + `\)?`), "has thousands separators; save the column without them"},
	{whole(signPattern + amountPattern + `\pZ*[%‰％]\)?`), "has a percent sign; save the column as plain numbers"},
	{whole(signPattern + `(` + moneyPattern + `\pZ*` + signPattern + amountPattern + `|` + amountPattern + `\pZ*` + moneyPattern + `)\)?`),
		"has a currency sign; save the column as plain numbers"},
	{whole(`\(` + plainPattern + `\)|` + plainPattern + `-|[−–]` + plainPattern), "has an unusual minus sign; write a negative number as -12.5"},
	{whole(`'-?` + plainPattern + `|="-?` + plainPattern + `"`), "is a number that a spreadsheet marked as text; save the column as plain numbers"},
	{whole(`[-－]?\p{Nd}+([.,．]\p{Nd}+)?`), "has digits other than 0 to 9; type it with those"},
}

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)$`) }

// whyNotNumber says what is wrong with a cell that parse refused, and whether
// the cell is a number in disguise rather than a word.
func whyNotNumber(text string) (problem string, disguised bool) {
	for _, d := range disguises {
		if d.pattern.MatchString(text) {
			return d.problem, true
		}
	}
	return "is not a number; correct it or leave the cell empty", false
}

// meantAsNumber reports whether a cell is a number in any style or disguise.
func meantAsNumber(text string) bool {
	if _, ok := ParseNumber(text); ok {
		return true
	}
	_, disguised := whyNotNumber(text)
	return disguised
}
