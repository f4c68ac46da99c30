package table

import (
	"strconv"
	"strings"
)

// exactDigits is the most decimal digits that always fit a float64 exactly.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// ParseNumber reads a trimmed cell as a finite number with a decimal point and
// an optional exponent. The result has the same bits as strconv.ParseFloat's.
func ParseNumber(text string) (float64, bool) { return point.parse(text) }

func (m decimalMark) parse(text string) (float64, bool) {
	if value, ok := m.parseShort(text); ok {
		return value, true
	}
	if m == unsettled {
		if shown := markShown(text); shown != unsettled {
			return shown.parse(text)
		}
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
	negative := text != "" && text[0] == '-'
	if negative {
		text = text[1:]
	}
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
