package features

import (
	"math"
	"regexp"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// fewNumbers is the most whole numbers that may be class numbers: the digits.
const fewNumbers = 10

// InferTask says whether to classify or to regress, and why.
func InferTask(column *table.Column) (task, reason string, err error) {
	switch numbers, _ := distinct(column, fewNumbers); {
	case column.Kind != table.Number:
		return "classify", "it holds labels", nil
	case isIdentifier(column):
		return "", "", inputerr.Errorf("the target %q looks like an identifier: choose another --target, or give --task regress if it is a numeric target", column.Name)
	case !FewNumbers(column):
		return "regress", "it is numeric, with many values or fractions", nil
	case len(numbers) <= 2:
		return "classify", "it has two values", nil
	case isCount(column, numbers):
		return "regress", "it looks like a count", nil
	}
	return "classify", "its few whole numbers look like ratings or class numbers", nil
}

// FewNumbers reports a column that has no more than two numbers, or a few whole ones.
func FewNumbers(column *table.Column) bool {
	numbers, _ := distinct(column, fewNumbers)
	return len(numbers) <= 2 || len(numbers) <= fewNumbers && !slices.ContainsFunc(numbers, func(x float64) bool { return x != math.Trunc(x) })
}

var (
	// countName matches n_claims, NumVisits, ClaimNb, "number of rooms" and order_count, but not country or account.
	countName = regexp.MustCompile(`(?i:(^|[^a-z])(counts?|cnt|nb|qty|quantity)($|[^a-z])|^(n|num|no|number)[_ .])|^(n|[Nn]um|[Nn]umber)[A-Z]|[a-z](Count|Nb)$`)

	// countedName matches a name whose last word is something that is often counted.
	countedName = regexp.MustCompile(`(?i)(claims|visits|accidents|incidents|defects|children|kids|orders|purchases|clicks|calls|complaints|goals|rooms)$`)

	// className matches a name whose last word says that its numbers stand for classes or ratings.
	className = regexp.MustCompile(`(?i)(class|label|category|type|code|cluster|segment|group|status|rating|stars|grade|digit)(es|s)?([_ .]?(id|no|number))?$`)
)

func namesCount(name string) bool {
	return !className.MatchString(name) && (countName.MatchString(name) || countedName.MatchString(name))
}

// isCount tells a count from ratings and class numbers, by its name, or else by its shape: it starts at 0, rises to one peak, and then thins out.
func isCount(column *table.Column, numbers []float64) bool {
	switch {
	case numbers[0] < 0 || className.MatchString(column.Name):
		return false
	case namesCount(column.Name):
		return true
	case numbers[0] != 0 || numbers[2] != 2:
		return false
	}
	rows := make([]float64, len(numbers))
	for _, x := range column.Numbers {
		if i, found := slices.BinarySearch(numbers, x); found {
			rows[i]++
		}
	}
	thin := 10.0
	if len(rows) == 3 { // which shows little of a shape
		thin = 30
	}
	exceeds := func(a, b float64) bool { return a-b > 3*math.Sqrt(a+b) } // by three deviations of the difference
	// Class numbers may have a common 0 too, but the others do not decline.
	if last, most := rows[len(rows)-1], slices.Max(rows[1:]); thin*last > slices.Max(rows) || 2*last > most || !exceeds(most, last) {
		return false
	}
	if len(rows) > 5 { // many counts have a second peak at 0
		rows = rows[1:]
	}
	peak := slices.Index(rows, slices.Max(rows))
	for i := 1; i < len(rows); i++ {
		inner, outer := rows[i-1], rows[i]
		if i <= peak {
			inner, outer = outer, inner
		}
		if exceeds(outer, inner) {
			return false
		}
	}
	return true
}
