package table

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// missingWords is how one column departs from the usual spellings of a missing value. Nil departs in nothing.
type missingWords struct {
	missing []string
	labels  []string // usual spellings that are values among categories
	// values are the labels that were given for this column alone. Only they are refused among
	// numbers and times, so that a country called NA leaves other columns their gaps.
	values []string
}

// cutColumn splits an entry of --missing or --not-missing. The column is "" in one for all columns.
func cutColumn(entry string) (column, word string) {
	if i := strings.LastIndexByte(entry, '='); i > 0 {
		column, entry = normalize(entry[:i]), entry[i+1:]
	}
	return column, CategoryValue(entry)
}

// overrules reports whether a flag's entry says all that another entry does, or the opposite.
func overrules(flag, other string) bool {
	column, word := cutColumn(flag)
	otherColumn, otherWord := cutColumn(other)
	return strings.EqualFold(word, otherWord) && (column == "" || strings.EqualFold(column, otherColumn))
}

// checkWords refuses flags that contradict each other.
func (o *Options) checkWords() error {
	for _, a := range o.Missing {
		for _, b := range o.NotMissing {
			if overrules(a, b) && overrules(b, a) {
				return inputerr.Errorf("%s is in both --missing and --not-missing; remove it from one", quoted(a))
			}
		}
	}
	return nil
}

// checkWordColumns refuses a flag's entry for a column that a file lacks, since a
// misspelt name would leave the code among the values. A model's may be for its target.
func (o *Options) checkWordColumns(f *file) error {
	for _, entry := range slices.Concat(o.Missing, o.NotMissing) {
		column, word := cutColumn(entry)
		known := slices.Contains(slices.Concat(o.Conventions.Missing, o.Conventions.NotMissing), column+"="+word)
		if _, err := f.find(column); err != nil && column != "" && !known {
			return inputerr.Errorf("%s in --missing or --not-missing: %w", quoted(entry), err)
		}
	}
	return o.checkWords()
}

// entries joins a flag's entries to those of a model that no flag overrules, in one spelling and order.
func (o *Options) entries(flag, stored []string) (entries []string) {
	flags := slices.Concat(o.Missing, o.NotMissing)
	stored = slices.DeleteFunc(slices.Clone(stored), func(entry string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return overrules(flag, entry) })
	})
	for _, entry := range slices.Concat(flag, stored) {
		switch column, word := cutColumn(entry); {
		case word == "": // an empty cell is always missing
		case column == "":
			entries = append(entries, word)
		default:
			entries = append(entries, column+"="+word)
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// wordsOf gathers the entries for all columns, and over them those whose column is wanted.
func wordsOf(missing, notMissing []string, wanted func(column string) bool) *missingWords {
	pick := func(entries []string) (all, own []string) {
		for _, entry := range entries {
			if column, word := cutColumn(entry); column == "" {
				all = append(all, word)
			} else if wanted(column) {
				own = append(own, word)
			}
		}
		return all, own
	}
	all, own := pick(missing)
	labels, values := pick(notMissing)
	w := &missingWords{append(without(all, values), own...), append(without(labels, own), values...), values}
	if len(w.missing)+len(w.labels) == 0 {
		return nil
	}
	return w
}

func without(words, others []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return among(others, word) })
}

// among compares a cell as a category, so that -200.0 is -200, and in any letter case.
func among(words []string, text string) bool {
	text = CategoryValue(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
}

// has reports whether a cell is one of the words that were declared missing.
func (w *missingWords) has(text string) bool { return w != nil && among(w.missing, text) }

// isMissing is [IsMissing] for this column.
func (w *missingWords) isMissing(text string) bool {
	return w.has(text) || IsMissing(text) && (w == nil || !among(w.labels, text))
}

// numbers returns the values of the missing words that are numbers. A word is read as
// the column's cells are if it can be, and otherwise with the mark that it shows.
func (w *missingWords) numbers(mark decimalMark) (numbers []float64) {
	for _, word := range w.missing {
		if x, ok := mark.parse(word); ok {
			numbers = append(numbers, x)
		} else if x, ok := unsettled.parse(word); ok {
			numbers = append(numbers, x)
		} else if x, err := strconv.ParseFloat(word, 64); err == nil && !math.IsNaN(x) { // 1.234, or inf
			numbers = append(numbers, x)
		}
	}
	return numbers
}

// blankNumbers makes the codes among some numbers missing. It is a pass of its own, so that other reads pay nothing.
func (w *missingWords) blankNumbers(numbers []float64, mark decimalMark) {
	if w == nil {
		return
	}
	for _, code := range w.numbers(mark) {
		for row, x := range numbers {
			if x == code {
				numbers[row] = math.NaN()
			}
		}
	}
}

// times returns the seconds of the missing words that are times, so that 1900-01-01 also matches its midnight.
func (w *missingWords) times() (seconds []float64) {
	if w == nil {
		return nil
	}
	for _, word := range w.missing {
		if m, ok := parseTime(word); ok && m.form != eitherOrder {
			seconds = append(seconds, m.seconds)
		}
	}
	return seconds
}

// refuseValues stops a Number or a Time at the first gap that --not-missing calls a value.
func (p *piece) refuseValues(c *cells) {
	if c.words == nil || c.words.values == nil || c.numbers != nil {
		return
	}
	for row, x := range p.numbers {
		if math.IsNaN(x) && among(c.words.values, c.at(row)) {
			p.refuse(row, c.at(row), "is neither a number nor a date, and --not-missing says that it is a value; correct it or the flag")
			p.examples = slices.DeleteFunc(p.examples, func(s timeExample) bool { return s.row > row })
			return
		}
	}
}
