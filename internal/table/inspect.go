package table

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/unicode/norm"
	"gonum.org/v1/gonum/stat"
)

// commonestShown keeps a category's summary about as long as a number's.
const commonestShown = 3

// Inspect writes a file's row count and a line about each column. A column that
// ReadAll would refuse to give a kind is listed with the reason.
func Inspect(w io.Writer, path string, o Options) error {
	r, err := Open(path, o)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // only read from
	var want []Want
	for _, name := range r.header {
		want = append(want, Want{name, Auto})
	}
	t, problems, err := r.readAll(want)
	if err != nil {
		return err
	}
	lines := make([]string, len(t.Columns))
	inParallel(len(lines), func(i int) {
		c := t.Columns[i]
		kind, summarize := c.Kind.String(), summarizeCategories
		if c.Kind == Number {
			summarize = summarizeNumbers
		}
		present, summary := summarize(c)
		if problems[i] != nil {
			kind, summary = "refused", strings.TrimPrefix(problems[i].Error(), path+", ")
		}
		lines[i] = fmt.Sprintf("%s\t%s\t%d\t%s\n", escaped(c.Name), kind, t.Rows-present, summary)
	})
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintf(out, "%s, %s\n\ncolumn\ttype\tmissing\tvalues\n%s",
		count(t.Rows, "row"), count(len(t.Columns), "column"), strings.Join(lines, "")); err != nil {
		return err
	}
	return out.Flush()
}

// summarizeNumbers needs at least one number, which an inferred column has.
func summarizeNumbers(c *Column) (present int, summary string) {
	values := slices.DeleteFunc(slices.Clone(c.Numbers), math.IsNaN)
	slices.Sort(values)
	n := len(values)
	mean, deviation := stat.MeanStdDev(values, nil)
	if n == 1 {
		deviation = 0
	}
	// Cells are shown in full, and derived figures rounded.
	return n, fmt.Sprintf("min %.15g, median %.15g, mean %.6g, max %.15g, standard deviation %.6g",
		values[0], values[(n-1)/2]/2+values[n/2]/2, mean, values[n-1], deviation)
}

func summarizeCategories(c *Column) (present int, summary string) {
	if len(c.Values) == 0 {
		return 0, "none"
	}
	counts := frequencies(c)
	for _, n := range counts {
		present += n
	}
	var commonest []string
	for range min(commonestShown, len(counts)) {
		code := slices.Index(counts, slices.Max(counts))
		commonest = append(commonest, fmt.Sprintf("%s (%d)", quoted(c.Values[code]), counts[code]))
		counts[code] = 0
	}
	return present, fmt.Sprintf("%d distinct: %s%s", len(c.Values), strings.Join(commonest, ", "), lookalikes(c.Values))
}

// lookalikes points out the first two values that may be one label typed in two
// ways. They stay apart, since in codes letter case often has a meaning.
func lookalikes(values []string) string {
	seen := map[string]string{}
	for _, value := range values {
		key := strings.ToLower(strings.TrimSuffix(norm.NFKC.String(value), "."))
		if other, ok := seen[key]; ok {
			return fmt.Sprintf("; %s and %s look alike but count as different", quoted(other), quoted(value))
		}
		seen[key] = value
	}
	return ""
}

// escaped returns a name as it is, or in quotes if it needs escapes.
func escaped(name string) string {
	if q := strconv.Quote(name); q[1:len(q)-1] != name {
		return q
	}
	return name
}
