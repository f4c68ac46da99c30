package features

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// plainDate matches yyyymmdd, yyyymm and yyyy-mm, which are read as numbers or labels.
var plainDate = regexp.MustCompile(`^((?:19|20)\d\d)[-/]?(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?$`)

// date returns a number that grows with a cell's date, or NaN if it has none.
func date(c *table.Column, row int32) float64 {
	const day = 24 * 60 * 60
	text := ""
	switch x := cell(c, row); {
	case c.Kind == table.Time && (x < 0 || x >= day): // a time of day says nothing of the order
		return x
	case c.Kind == table.Number:
		text = strconv.FormatFloat(x, 'f', -1, 64)
	case c.Kind == table.Category && x >= 0:
		text = c.Values[c.Codes[row]]
	}
	if parts := plainDate.FindStringSubmatch(text); parts != nil {
		x, _ := table.ParseNumber(parts[1] + parts[2] + parts[3])
		return x
	}
	return math.NaN()
}

// dates returns those of some rows, in order, or nil if a cell shows that the column has something else.
func dates(c *table.Column, rows []int32) (sorted []float64) {
	for _, row := range rows {
		if x := date(c, row); x == x {
			sorted = append(sorted, x)
		} else if c.Kind != table.Time && cell(c, row) >= 0 {
			return nil
		}
	}
	slices.Sort(sorted)
	return sorted
}

// Unordered warns of a split by position in a table that has dates, if by none of them the last rows are the latest.
func Unordered(columns []*table.Column, rows *split.Split) []Note {
	const earlyShare = 0.05 // a few late entries change little
	side := split.Held
	if rows.Held == 0 {
		side = split.Validation
	}
	var names []string
	training, last := slices.DeleteFunc(rows.Sample(leakRows), func(row int32) bool { return !rows.Trains(int(row)) }), slices.Collect(rows.Rows(side))
	for _, c := range columns {
		before := summary{sorted: dates(c, training)}
		if before.sorted == nil {
			continue
		}
		after := summary{sorted: dates(c, last)}
		switch early, _ := slices.BinarySearch(after.sorted, before.quantile(49, 50)); {
		case float64(early) > earlyShare*float64(len(after.sorted)):
			names = append(names, c.Name)
		case after.sorted != nil && after.quantile(1, 2) > before.quantile(1, 50): // a constant date shows no order
			return nil
		}
	}
	if names == nil {
		return nil
	}
	return []Note{{Warning: true, Text: fmt.Sprintf("--split last takes the last rows of the file, but by %s those are not the latest, so the scores may flatter. Sort the table by date, oldest first.", phrase.Some(names))}}
}
