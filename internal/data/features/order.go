package features

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// plainDate matches yyyymmdd, yyyymm and yyyy-mm, which are read as numbers or labels.
var plainDate = regexp.MustCompile(`^((?:19|20)\d\d)[-/]?(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?$`)

// dates returns numbers that grow with the dates of some rows, in order, or nil if a cell shows that the column has something else.
func dates(c *table.Column, rows []int32) (sorted []float64) {
	const day = 24 * 60 * 60
	for _, row := range rows {
		x := cell(c, row)
		if x != x || c.Kind == table.Time && x >= 0 && x < day || c.Kind == table.Category && x < 0 { // missing, or a time of day
			continue
		}
		if c.Kind != table.Time {
			text := strconv.FormatFloat(x, 'f', -1, 64)
			if c.Kind == table.Category {
				text = c.Values[c.Codes[row]]
			}
			if !plainDate.MatchString(text) {
				return nil
			}
			x, _ = table.ParseNumber(plainDate.ReplaceAllString(text, "$1$2$3"))
		}
		sorted = append(sorted, x)
	}
	return exact.Sort(sorted)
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
		before := dates(c, training)
		if len(before) == 0 {
			continue
		}
		after := dates(c, last)
		switch early, _ := slices.BinarySearch(after, quantile(before, 49, 50)); {
		case float64(early) > earlyShare*float64(len(after)):
			names = append(names, c.Name)
		case len(after) > 0 && quantile(after, 1, 2) > quantile(before, 1, 50): // a constant date shows no order
			return nil
		}
	}
	if names == nil {
		return nil
	}
	return []Note{{Warning: true, Text: fmt.Sprintf("--split last takes the last rows of the file, but by %s those are not the latest, so the scores may flatter. Sort the table by date, oldest first.", phrase.Some(names))}}
}
