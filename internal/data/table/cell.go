package table

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

var (
	missingSpellings = []string{"", "NA", "?", "N/A", "NaN", "null", "#N/A", "#NA", "<NA>", "-NaN", "n.a.", `\N`}
	// These are real labels in many tables (no garage, no cover), so they are
	// missing only among numbers and dates. A dash is in neither list: in accounts it is zero.
	missingNumberSpellings = []string{"None", "missing", ".", "NaT"}
)

// IsMissing reports whether a cell is empty or a usual spelling of "no value",
// in any letter case. "None" is not one, except in a column of numbers.
func IsMissing(text string) bool { return oneOf(missingSpellings, trim(text)) }

// MissingSpellings lists the words of [IsMissing].
func MissingSpellings() []string { return slices.Clone(missingSpellings) }

func isMissingNumber(text string) bool {
	return oneOf(missingSpellings, text) || oneOf(missingNumberSpellings, text)
}

// oneOf reports whether text is among some ASCII words, in any letter case.
func oneOf(words []string, text string) bool {
	for _, word := range words {
		if len(word) == len(text) && strings.EqualFold(word, text) {
			return true
		}
	}
	return false
}

// CategoryValue returns the spelling that a category is stored under: trimmed,
// in Unicode's composed form, with plain spaces for no-break ones, and with a
// whole number's ".0" removed, since spreadsheets and pandas add that to codes.
func CategoryValue(text string) string {
	text = normalize(text)
	whole, zeros, _ := strings.Cut(text, ".")
	if zeros != "" && strings.Trim(zeros, "0") == "" && allDigits(strings.TrimPrefix(whole, "-")) {
		return whole
	}
	return text
}

// normalize gives texts that look the same on screen the same bytes.
func normalize(text string) string {
	if text = trim(text); isASCII(text) {
		return text
	}
	return norm.NFC.String(strings.ReplaceAll(text, "\u00a0", " "))
}

func isASCII(text string) bool {
	for _, b := range []byte(text) {
		if b >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func allDigits(text string) bool { return text != "" && leadingDigits(text) == len(text) }

func leadingDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// trim removes spaces, and the invisible padding that exports leave: NULs,
// zero-width spaces, and the byte-order marks of files that were joined.
func trim(text string) string {
	if text == "" || text[0]-'!' <= '~'-'!' && text[len(text)-1]-'!' <= '~'-'!' {
		return text
	}
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || r == '\u200b' || r == '\ufeff'
	})
}

// shownRunes is enough to recognise a cell by, and keeps a message on one screen.
const shownRunes = 60

// quoted shows a user's text in a message: shortened, and safe for a terminal.
func quoted(text string) string {
	if utf8.RuneCountInString(text) <= shownRunes {
		return strconv.Quote(text)
	}
	return strconv.Quote(string([]rune(text)[:shownRunes])) + "..."
}

var foldCase = cases.Fold()

// Fold returns a label without its letter case, full-width forms or last full stop.
func Fold(label string) string {
	if isASCII(label) { // much quicker, for a Key that differs in every row
		label = strings.ToLower(label)
	} else {
		label = foldCase.String(width.Fold.String(label))
	}
	return cmp.Or(strings.TrimSuffix(label, "."), label)
}
