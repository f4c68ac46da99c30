package table

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// commonestShown keeps a category's summary about as long as a number's.
const commonestShown = 3

// medianSample values place a median within a fraction of a percentile.
const medianSample = 200_000

// Inspect writes a table's row count and a line about each column. A column that
// ReadAll would refuse is listed with the reason.
func Inspect(w io.Writer, path string, o Options) error {
	r, err := Open(path, o)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // only read from
	var want []Want
	for _, name := range r.Header() {
		want = append(want, Want{name, Auto})
	}
	t, problems, err := r.readAll(want, true)
	if err != nil {
		return err
	}
	defer func() { _ = t.Close() }() // only temporary files
	lines := make([]string, len(want))
	parallel.For(len(lines), func(i int) {
		name, c := phrase.Printable(want[i].Name), t.Columns[i]
		if c == nil {
			lines[i] = fmt.Sprintf("%s\trefused\t-\t%s", name, strings.TrimPrefix(problems[i].Error(), t.Name+", "))
			return
		}
		present, summary := summarizers[c.Kind](c)
		lines[i] = fmt.Sprintf("%s\t%s\t%d\t%s", name, c.Kind, t.Rows-present, summary)
	})
	grid := phrase.Grid(0, append([]string{"column\ttype\tmissing\tvalues"}, lines...)...)
	_, err = fmt.Fprintf(w, "%s, %s\n\n%s", phrase.Count(t.Rows, "row"), phrase.Count(len(t.Columns), "column"), grid)
	return err
}

// summarizers of numbers and times need at least one, which an inferred column has.
var summarizers = map[Kind]func(*Column) (present int, summary string){
	Number: summarizeNumbers, Time: summarizeTimes, Category: summarizeCategories,
}

func extent(values []float64) (present int, least, most float64) {
	least, most = math.Inf(1), math.Inf(-1)
	for _, x := range values {
		if !math.IsNaN(x) {
			present, least, most = present+1, min(least, x), max(most, x)
		}
	}
	return present, least, most
}

func summarizeNumbers(c *Column) (present int, summary string) {
	n, least, most := extent(c.Numbers)
	// Sums are in units of a power of two near the largest value, so that they cannot overflow.
	_, exponent := math.Frexp(max(-least, most))
	unit := math.Ldexp(1, exponent-1)
	step := (n-1)/medianSample + 1
	sample := make([]float64, 0, n/step+1)
	var sum, squares float64
	skip := 0
	for _, x := range c.Numbers {
		if !math.IsNaN(x) {
			if sum += x / unit; skip == 0 {
				sample, skip = append(sample, x), step
			}
			skip--
		}
	}
	mean := sum / float64(n)
	for _, x := range c.Numbers {
		if d := x/unit - mean; !math.IsNaN(x) {
			squares += float64(d * d)
		}
	}
	sample = exact.Sort(sample)
	// Cells are shown in full, and derived figures rounded.
	median := fmt.Sprintf("%.15g", float64(sample[(len(sample)-1)/2]/2)+float64(sample[len(sample)/2]/2))
	if step > 1 {
		median += fmt.Sprintf(" (of one value in %d)", step)
	}
	return n, fmt.Sprintf("min %.15g, median %s, mean %.6g, max %.15g, standard deviation %.6g",
		least, median, mean*unit, most, math.Sqrt(squares/float64(max(1, n-1)))*unit)
}

func summarizeTimes(c *Column) (present int, summary string) {
	n, least, most := extent(c.Numbers)
	layout := time.DateTime
	if least >= 0 && most < secondsPerDay {
		layout = time.TimeOnly
	} else if math.Mod(least, secondsPerDay) == 0 && math.Mod(most, secondsPerDay) == 0 {
		layout = time.DateOnly
	}
	show := func(seconds float64) string { return time.Unix(int64(math.Floor(seconds)), 0).UTC().Format(layout) }
	return n, fmt.Sprintf("from %s to %s", show(least), show(most))
}

func summarizeCategories(c *Column) (present int, summary string) {
	if len(c.Values) == 0 {
		return 0, "none"
	}
	for _, code := range c.Codes {
		if code != Missing {
			present++
		}
	}
	counts := frequencies(c)
	var commonest []string
	for range min(commonestShown, len(counts)) {
		code := slices.Index(counts, slices.Max(counts))
		commonest = append(commonest, fmt.Sprintf("%s (%d)", quoted(c.Values[code]), counts[code]))
		counts[code] = 0
	}
	distinct := fmt.Sprint(len(c.Values), " distinct")
	if c.Overflowed {
		distinct = "more than " + distinct + "; among the first"
	}
	return present, fmt.Sprintf("%s: %s%s", distinct, strings.Join(commonest, ", "), lookalikes(c.Values))
}

// lookalikes points out the first two values that may be one label typed in two
// ways. In codes letter case may have a meaning, which --keep-case preserves.
func lookalikes(values []string) string {
	seen := map[string]string{}
	for _, value := range values {
		key := Fold(value)
		if other, ok := seen[key]; ok {
			return fmt.Sprintf("; %s and %s are one label in training, unless --keep-case is given", quoted(other), quoted(value))
		}
		seen[key] = value
	}
	return ""
}
