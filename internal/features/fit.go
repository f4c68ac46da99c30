package features

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/nn"
)

// Options says how to fit. The strings are the values of the flags of the same names.
type Options struct {
	Scale, Impute             string
	Bins                      int
	MissingFlags, NumericOnly bool
	Categorical               []string // kept however many values they have
}

const (
	// maxValues bounds the inputs that one category adds.
	maxValues = 1000

	// robustClip leaves the bulk of a column nearly straight and tames its tails.
	robustClip = 3
)

// Fitted is an encoding and an account of how it came about.
type Fitted struct {
	*Binding
	LeftOut []string // a sentence for each column
}

// Fit learns an encoding from the training rows of columns.
func Fit(columns []*table.Column, rows []int32, target Target, o Options) (*Fitted, error) {
	type result struct {
		number   Number
		category Category
		leftOut  string
	}
	results := make([]result, len(columns))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, column := range columns {
		group.Go(func() error {
			switch r := &results[i]; {
			case column.Kind == table.Number:
				r.number, r.leftOut = fitNumber(column, rows, o)
			case o.NumericOnly:
				r.leftOut = "it is not numeric"
			default:
				r.category, r.leftOut = fitCategory(column, rows, o)
			}
			return nil
		})
	}
	_ = group.Wait() // nothing fails

	e, f := &Encoding{Target: target}, &Fitted{}
	var numbers, categories []*table.Column
	for i, r := range results {
		switch column := columns[i]; {
		case r.leftOut != "":
			f.LeftOut = append(f.LeftOut, fmt.Sprintf("Column %q is left out: %s.", column.Name, r.leftOut))
		case column.Kind == table.Category:
			e.Categories, categories = append(e.Categories, r.category), append(categories, column)
		case !r.number.isFinite():
			return nil, fault.Inputf("column %q has numbers too large to scale: mend them, or give --ignore", column.Name)
		default:
			e.Numbers, numbers = append(e.Numbers, r.number), append(numbers, column)
		}
	}
	if o.Scale == "robust" {
		e.Clip = robustClip
	}
	if inputs, _ := e.Shape(); inputs > nn.MaxIndex {
		return nil, fault.Inputf("the columns make %d inputs and the limit is %d: leave some out with --ignore", inputs, nn.MaxIndex)
	}
	f.Binding = e.Bind(append(numbers, categories...))
	return f, nil
}

func isFinite(x float64) bool { return x-x == 0 }

func (n *Number) isFinite() bool {
	return isFinite(n.Fill+n.Center+n.Scale) && (n.Edges == nil || isFinite(n.Edges[len(n.Edges)-1]-n.Edges[0]))
}

// uninformative says why a column with this many distinct values teaches nothing, if so.
func uninformative(distinct int, flagged bool) string {
	switch {
	case distinct == 0:
		return "it has no values in the training rows"
	case distinct == 1 && !flagged:
		return "it is constant in the training rows"
	}
	return ""
}

func fitNumber(column *table.Column, rows []int32, o Options) (n Number, leftOut string) {
	x := present(column, rows)
	n = Number{Name: column.Name, Scale: 1, Flag: o.MissingFlags && len(x) < len(rows)}
	distinct := min(len(x), 1)
	if slices.ContainsFunc(x, func(v float64) bool { return v != x[0] }) {
		distinct = 2
	}
	if leftOut = uninformative(distinct, n.Flag); leftOut != "" {
		return n, leftOut
	}

	mean, deviation := moments(x)
	n.Fill = mean
	if o.Impute == "median" || o.Scale == "robust" || o.Bins > 0 {
		slices.Sort(x)
	}
	if o.Impute == "median" {
		n.Fill = quantile(x, 1, 2)
	}
	if o.Bins > 0 {
		n.Edges = edges(x, o.Bins)
	}
	switch o.Scale {
	case "standard":
		n.Center, n.Scale = mean, cmp.Or(deviation, 1)
	case "robust":
		n.Center, n.Scale = quantile(x, 1, 2), cmp.Or(quantile(x, 3, 4)-quantile(x, 1, 4), deviation, 1)
	case "max":
		n.Scale = cmp.Or(max(slices.Max(x), -slices.Min(x)), 1)
	}
	return n, ""
}

func fitCategory(column *table.Column, rows []int32, o Options) (c Category, leftOut string) {
	counts := make([]int, 1+len(column.Values))
	for _, row := range rows {
		counts[column.Codes[row]+1]++
	}
	c, counts = Category{Name: column.Name, Flag: o.MissingFlags && counts[0] > 0}, counts[1:]
	var codes []int
	for code, count := range counts {
		if count > 0 {
			codes = append(codes, code)
		}
	}
	if o.tooVaried(column, len(codes), len(rows)) {
		return c, fmt.Sprintf("it has %d different values in %d training rows, like a name or a date (--categorical keeps up to %d of them)", len(codes), len(rows), maxValues)
	}
	slices.SortFunc(codes, func(a, b int) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(column.Values[a], column.Values[b]))
	})
	for _, code := range codes[:min(len(codes), maxValues)] {
		c.Values = append(c.Values, column.Values[code])
	}
	slices.Sort(c.Values)
	return c, uninformative(len(codes), c.Flag)
}

func (o Options) tooVaried(column *table.Column, distinct, rows int) bool {
	return (distinct > maxValues || identifies(distinct, rows)) && !slices.Contains(o.Categorical, column.Name)
}

// Candidates leaves out the categories that are not going to be inputs. A name would make every row look distinct.
func Candidates(columns []*table.Column, rows int, o Options) []*table.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *table.Column) bool {
		return c.Kind == table.Category && (o.NumericOnly || o.tooVaried(c, len(c.Values), rows))
	})
}

// identifies reports whether most values stand for a single row. A handful of rows cannot show that.
func identifies(distinct, rows int) bool { return distinct > 20 && 2*distinct > rows }

// present lists a column's numbers in rows, without the missing ones.
func present(column *table.Column, rows []int32) []float64 {
	x := make([]float64, 0, len(rows))
	for _, row := range rows {
		if v := column.Numbers[row]; !math.IsNaN(v) {
			x = append(x, v)
		}
	}
	return x
}
