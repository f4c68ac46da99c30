package features

import (
	"cmp"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/nn"
)

// Options says how to fit. They hold the values of the flags of the same names.
type Options struct {
	Scale, Impute                       string
	Bins, Thresholds                    int
	MissingFlags, NumericOnly, Embedded bool
	Categorical, Numeric, KeepCase      []string
}

const (
	// maxValues bounds the inputs that one category adds.
	maxValues = 1000

	// largeCategory is the most values that are not embedded.
	largeCategory = 32

	// robustClip leaves the bulk of a column nearly straight and tames its tails.
	robustClip = 3

	// quantileRows places a quantile to within half a percent of the rows.
	quantileRows = 1 << 15
)

// fitted is what one column becomes.
type fitted struct {
	numbers    []Number
	categories []Category
	notes      []Note
}

// Fit learns an encoding from the training and validation rows of columns, and returns it bound to them, with sentences for the user.
func Fit(columns []*table.Column, rows *split.Split, target Target, answers *Answers, o Options) (b *Binding, notes []Note, err error) {
	results, sample := make([]fitted, len(columns)), rows.Sample(quantileRows)
	var known []outcome
	if o.Bins > 0 && o.Thresholds > 0 {
		known = outcomes(&target, answers, rows, sample)
	}
	edges := func(s *summary) []float64 {
		steps := s.thresholds(known, target.Outputs(), min(o.Thresholds, (o.Bins-1)/2))
		return s.edges(o.Bins-len(steps), steps)
	}
	parallel.For(len(columns), func(i int) {
		if columns[i].Kind == table.Category {
			results[i] = fitCategory(columns[i], rows, o)
		} else {
			results[i] = fitNumbers(columns[i], rows, sample, edges, o)
		}
	})

	e := &Encoding{Numbers: []Number{}, Categories: []Category{}, Target: target, Embedded: o.Embedded}
	var numbers, categories []*table.Column
	for i, r := range results {
		if slices.ContainsFunc(r.numbers, func(n Number) bool { return !n.isFinite() }) {
			return nil, nil, inputerr.Errorf("column %q has numbers too large to scale: mend them, or give --ignore", columns[i].Name)
		}
		e.Numbers, e.Categories, notes = append(e.Numbers, r.numbers...), append(e.Categories, r.categories...), append(notes, r.notes...)
		if r.numbers != nil {
			numbers = append(numbers, columns[i])
		} else if r.categories != nil {
			categories = append(categories, columns[i])
		}
	}
	if o.Scale == "robust" {
		e.Clip = robustClip
	}
	if inputs, _ := e.Shape(); inputs > nn.MaxIndex {
		return nil, nil, inputerr.Errorf("the columns make %d inputs and the limit is %d: leave some out with --ignore", inputs, nn.MaxIndex)
	}
	return e.Bind(append(numbers, categories...)), notes, nil
}

func isFinite(x float64) bool { return x-x == 0 }

func (n *Number) isFinite() bool {
	return isFinite(n.Fill+n.Center+n.Scale+1/n.Scale) && (n.Edges == nil || isFinite(n.Edges[len(n.Edges)-1]-n.Edges[0]))
}

// dropEmptyOrConstant is the result for a column that has no values, or one.
func dropEmptyOrConstant(column *table.Column, empty bool) fitted {
	if empty {
		return fitted{notes: []Note{leftOut(column.Name, "it has no values in the training rows")}}
	}
	return fitted{notes: []Note{leftOut(column.Name, "it is constant in the training rows")}}
}

// fitNumbers fits a number, or each part of a time that varies.
func fitNumbers(column *table.Column, rows *split.Split, sample []int32, edges func(*summary) []float64, o Options) (f fitted) {
	parts := []Part{""}
	if column.Kind == table.Time {
		parts = timeParts
	}
	for i, part := range parts {
		s := summarize(column.Numbers, part, rows, sample)
		flag := i == 0 && o.MissingFlags && s.hasMissing()
		switch {
		case i == 0 && (s.least > s.most || s.least == s.most && !flag):
			return dropEmptyOrConstant(column, s.least > s.most)
		case i == 0 || s.least < s.most:
			n := Number{Name: column.Name, Part: part, Flag: flag}
			if o.Bins > 0 {
				n.Edges = edges(&s)
			}
			f.numbers = append(f.numbers, fitNumber(n, s, o))
		}
	}
	if column.Kind == table.Time {
		parts = nil
		for _, n := range f.numbers {
			parts = append(parts, n.Part)
		}
		f.notes = []Note{Remark(column.Name, "is a date or time, and gives the numbers %v", parts)}
	}
	return f
}

func fitNumber(n Number, s summary, o Options) Number {
	var mean, deviation float64
	if o.Impute != "median" || o.Scale == "standard" {
		mean, deviation = s.moments()
	}
	n.Fill, n.Scale = mean, 1
	if o.Impute == "median" {
		n.Fill = quantile(s.sorted, 1, 2)
	}
	switch o.Scale {
	case "standard":
		n.Center, n.Scale = mean, cmp.Or(deviation, 1)
	case "robust":
		if n.Center, n.Scale = quantile(s.sorted, 1, 2), quantile(s.sorted, 3, 4)-quantile(s.sorted, 1, 4); n.Scale == 0 {
			n.Scale = cmp.Or(s.typicalDistance(), s.most-s.least, 1)
		}
	case "max":
		n.Scale = cmp.Or(max(s.most, -s.least), 1)
	}
	return n
}

func fitCategory(column *table.Column, rows *split.Split, o Options) fitted {
	c := Category{Name: column.Name, Match: matchFor(column, o)}
	labels, missing, _ := c.Match.tally(column, rows.Sides)
	if c.Flag = o.MissingFlags && missing > 0; len(labels) == 0 || len(labels) == 1 && !c.Flag {
		return dropEmptyOrConstant(column, len(labels) == 0)
	}
	notes := merged(c.Name, labels)
	if column.Overflowed {
		notes = append(notes, Remark(c.Name, "has too many values to count: the commonest %d of the first %d get an input each, and the rest none", maxValues, len(column.Values)))
	} else if len(labels) > maxValues {
		notes = append(notes, Remark(c.Name, "has many values: the commonest %d get an input each, and the rest none", maxValues))
	}
	for _, l := range commonest(labels, maxValues) {
		c.Values = append(c.Values, l.key)
	}
	c.Embedded = o.Embedded && len(c.Values) > largeCategory
	return fitted{categories: []Category{c}, notes: notes}
}
