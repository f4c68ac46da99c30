package table

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const (
	plainPattern   = `(\d+[.,]?\d*|[.,]\d+)`
	groupedPattern = `(\d{1,3}(,\d\d)*(,\d{3})+(\.\d*)?|\d{1,3}(\.\d{3})+(,\d*)?|\d{1,3}([\pZ'’_]\d{3})+([.,]\d*)?)`
	numberPattern  = `(` + plainPattern + `|` + groupedPattern + `)`
	signPattern    = `[-+−(]?\pZ*`
	moneyPattern   = `([A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|kr\.?|zł|Kč|Rs\.?|円|元)`
)

// disguises are the ways in which a cell is plainly meant as a number, yet is
// not read as one. Such cells must never pass for categories.
var disguises = []struct {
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
	return cmp.Or(disguise(text), "is not a number; correct it or leave the cell empty")
}

// disguise returns the problem of a number in disguise, or "".
func disguise(text string) string {
	if !strings.ContainsFunc(text, unicode.IsDigit) && !strings.ContainsAny(text, "fF∞") {
		return "" // as most words are, with no pattern tried
	}
	for _, d := range disguises {
		if d.pattern().MatchString(text) {
			return d.problem
		}
	}
	return ""
}

// meantAsNumber reports whether a cell is a number in any style or disguise.
func meantAsNumber(text string) bool {
	_, ok := unsettled.parse(text)
	return ok || couldBeThousands(text) || disguise(text) != ""
}
