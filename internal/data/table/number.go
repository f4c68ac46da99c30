package table

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// exactDigits is the most decimal digits that always fit a float64 exactly.
	exactDigits = 15
	// groupMarks separate thousands, except the one that is the decimal mark.
	groupMarks = ",.'’ \u00a0\u2009\u202f"
)

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// ParseNumber reads a trimmed cell as a finite number with a decimal point and
// an optional exponent. The result has the same bits as strconv.ParseFloat's.
func ParseNumber(text string) (float64, bool) { return parsePlain(text, '.') }

// parse reads a trimmed cell, which may have thousands separators.
func (m decimalMark) parse(text string) (float64, bool) {
	if rest, negative := strings.CutPrefix(text, "−"); negative {
		text = "-" + rest
	}
	if m == unsettled {
		m = markShown(text)
	}
	if value, ok := parsePlain(text, m.char); ok {
		return value, true
	}
	if !m.sure && couldBeThousands(text) {
		return 0, false
	}
	return parseGrouped(text, m.char)
}

func parsePlain(text string, mark byte) (float64, bool) {
	if value, ok := parseShort(text, mark); ok {
		return value, true
	}
	// This keeps out what only Go calls a number: inf, nan, 0x1p3 and 1_000.
	for _, b := range []byte(text) {
		if b-'0' > 9 && b != mark && b != '-' && b != '+' && b != 'e' && b != 'E' {
			return 0, false
		}
	}
	if text == "" { // common, and strconv would allocate an error for it
		return 0, false
	}
	if mark == ',' {
		text = strings.Replace(text, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, false
	}
	return value, true
}

// parseGrouped reads 1,234,567.5 and its like, and India's 12,34,567.5.
func parseGrouped(text string, mark byte) (float64, bool) {
	whole, decimals, _ := strings.Cut(text, string(rune(mark)))
	whole = strings.TrimLeft(whole, "+-")
	first := leadingDigits(whole)
	separator, _ := utf8.DecodeRuneInString(whole[first:])
	if first < 1 || first > 3 || whole[0] == '0' || !strings.ContainsRune(groupMarks, separator) || leadingDigits(decimals) < len(decimals) {
		return 0, false
	}
	groups := strings.Split(whole, string(separator))
	for i := 1; i < len(groups); i++ {
		indian := separator == ',' && first < 3 && i < len(groups)-1 && len(groups[1]) == 2
		if n := len(groups[i]); !allDigits(groups[i]) || indian && n != 2 || !indian && n != 3 {
			return 0, false
		}
	}
	return parsePlain(strings.Replace(text, string(separator), "", len(groups)-1), mark)
}

// parseShort reads a plain decimal of a few digits, as most cells are. The
// digits and the power of ten are both exact, so the one division rounds
// correctly, and no compiler can fuse it with anything.
func parseShort(text string, mark byte) (float64, bool) {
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
		case b == mark && mark != 0 && digits == len(text):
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

// divisors are by the byte of a word that holds the decimal mark, 8 for none.
var divisors = [16]float64{1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1, 1}

// parseWords is parseShort for cells of up to eight bytes, each taken as one
// word, with no branch that depends on its length, sign or decimals. It fills
// out from a row on, and returns the first row that it cannot read.
func (c *cells) parseWords(out []float64, row int, known *numberCache) int {
	text, bounds, stride, mark := c.text, c.bounds, c.stride, uint64(c.mark.char^'0')
	if c.mark.char == 0 {
		mark = 0 // as a digit is, so nothing passes for the mark
	}
	markKey := c.mark.key()
	for at := row * stride; row < len(out); row, at = row+1, at+stride {
		start := int(bounds[at]) + 1
		size := uint(int(bounds[at+1]) - start)
		if start+9 > len(text) {
			break
		}
		if first := text[start]; first <= '"' && size >= 2 { // some files quote or pad every cell
			if first == ' ' {
				start, size = start+1, size-1
			} else if first == '"' && !c.literal && text[start+int(size)-1] == '"' {
				start, size = start+1, size-2
			}
		}
		if size > 8 {
			break
		}
		word := load(text, start)
		key := shortKey(word, size) | markKey
		slot := known.slot(key)
		if slot.key == key && size < 8 {
			out[row] = slot.value
			continue
		}
		word ^= ones * '0'
		var negative uint64
		if byte(word) == '-'^'0' {
			negative = 1
		}
		word = (word &^ (negative * 0xff)) << ((64 - 8*size) & 63)
		others := ((word + ones*(0x80-10)) | word) & (ones * 0x80) // the top bit of each byte that is no digit
		unit := others >> 7
		marked := min(unit, 1)
		if others&(others-1)|(word&(unit*0xff)^unit*mark) != 0 || uint64(size) <= negative+marked {
			break
		}
		before := unit - marked
		word = (word&before)<<8 | word&^(before|unit*0xff)
		// Digits are joined in pairs, then in fours, then all eight.
		word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
		word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
		word = word * (10000<<32 + 1) >> 32
		value := float64(int64(word)) / divisors[bits.TrailingZeros64(others)>>3&15]
		out[row] = math.Float64frombits(math.Float64bits(value) | negative<<63)
		if size < 8 { // a longer cell has no key of its own
			*slot = cachedNumber{key, out[row]}
		}
	}
	return row
}

// numberCache holds the numbers of cells under eight bytes, each in the one slot
// that its spelling hashes to. A few digits have few spellings, so they recur,
// and a look-up costs a fraction of a parse. It also spares a branch for missing
// cells, which come at random.
type numberCache [1 << numberCacheBits]cachedNumber

const numberCacheBits = 12 // 64 KiB, which leaves a core's cache to the block

type cachedNumber struct {
	key   uint64 // a shortKey, joined with the decimal mark's since all columns share the slots
	value float64
}

// key puts the mark in the bits above any shortKey.
func (m decimalMark) key() uint64 { return uint64(m.char) << 57 }

func (r *numberCache) slot(key uint64) *cachedNumber { return &r[key*fibonacci>>(64-numberCacheBits)] }

func (r *numberCache) addMissing(text string, mark decimalMark) {
	if len(text) < 8 {
		key := spellingKey(text) | mark.key()
		*r.slot(key) = cachedNumber{key, math.NaN()}
	}
}
