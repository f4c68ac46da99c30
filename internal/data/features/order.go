package features

import (
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// Unordered warns of a split by position in a table that has dates, if by none of them the last rows are the latest.
func Unordered(columns []*table.Column, rows *split.Split) []Note {
	const day, earlyShare = 24 * 60 * 60, 0.05 // a few late entries change little
	last := split.Held
	if rows.Held == 0 {
		last = split.Validation
	}
	var names []string
	sample := slices.DeleteFunc(rows.Sample(leakRows), func(row int32) bool { return !rows.Trains(int(row)) })
	for _, c := range columns {
		if c.Kind != table.Time {
			continue
		}
		s := summarize(c.Numbers, "", rows, sample)
		if s.least >= 0 && s.most < day || s.least > s.most { // times of day, or nothing
			continue
		}
		dated, early, latest := 0.0, 0.0, s.quantile(49, 50)
		for row := range rows.Rows(last) {
			if x := c.Numbers[row]; x < latest {
				dated, early = dated+1, early+1
			} else if x == x {
				dated++
			}
		}
		if early <= earlyShare*dated {
			return nil
		}
		names = append(names, c.Name)
	}
	if names == nil {
		return nil
	}
	return []Note{{Warning: true, Text: fmt.Sprintf("--split last takes the last rows of the file, but by %s those are not the latest, so the scores may flatter. Sort the table by date, oldest first.", phrase.Some(names))}}
}
