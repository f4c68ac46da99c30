package prepare

import (
	"fmt"
	"math"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// A splitter gives the rows their sides.
type splitter func(rows split.Table, shares split.Shares) (*split.Split, error)

// splitter returns the one that the options ask for. A random split goes by the first of the keys that has enough values.
func (j *Job) splitter(t *columns, keys ...split.Keys) splitter {
	return func(rows split.Table, shares split.Shares) (*split.Split, error) {
		switch s, class := j.Settings, rows.Stratum; {
		case s.Split == "last" || shares == split.Shares{}:
			return split.Last(rows, shares)
		case t.group != nil:
			rows.Keys = features.Digests([]*table.Column{t.group}, s.Features)
			rows.Stratum = func(row int) int { return min(class(row), 0) } // a group has rows of any class
			grouped, err := split.Grouped(rows, shares, s.Objective.Seed)
			if err == nil && grouped.Held == 0 && s.Holdout > 0 {
				err = inputerr.Errorf("--group %q has too few different values to hold any out", s.Group)
			}
			return grouped, err
		default:
			rows.Keys = keys[0]
			return split.Random(rows, shares, s.Objective.Seed, keys[1:]...)
		}
	}
}

// split chooses the rows for training, validation and scoring. classes is 0 for a regression.
func (j *Job) split(t *columns, classes int, draw splitter, log phrase.Logger) (err error) {
	s := j.Settings
	class := func(row int) int {
		switch answer := j.Answers.At(row); {
		case math.IsNaN(answer) || !j.Weights.Counts(row):
			return -1
		case classes > 0:
			return int(answer)
		}
		return 0
	}
	rows := split.Table{Rows: t.Rows, Stratum: class}
	counts, end, kept := make([]int, max(classes, 1)), t.Rows, 1-s.Holdout
	if s.Split == "last" { // so that the held-out answers decide nothing at all
		end, kept = rows.Before(t.Rows, s.Holdout), 1
	}
	for row := range end {
		if c := class(row); c >= 0 {
			counts[c]++
		}
	}
	s.ChooseValidation(counts, kept)

	if j.Rows, err = draw(rows, split.Shares{Held: s.Holdout, Validation: s.Validation}); err != nil {
		return err
	}
	weightless, hint := "", ""
	if s.Weight != "" {
		weightless = " or a weight of 0"
	}
	if t.target.Kind == table.Category {
		hint = " If a cell such as NA is a class, --not-missing NA keeps it."
	}
	switch unused := t.Rows - j.Rows.Fitting() - j.Rows.Held; {
	case j.Rows.Training == 0 && s.Weight != "":
		return inputerr.Errorf("%s: the weight %q is 0 in every row that has a target", t.Name, s.Weight)
	case j.Rows.Training == 0:
		return inputerr.Errorf("%s: the target %q has no values", t.Name, s.Target)
	case unused > 0:
		j.say(log, []features.Note{{Text: fmt.Sprintf("Left out %s with no %q%s.%s", phrase.Count(unused, "row"), s.Target, weightless, hint)}})
	}
	if s.Validation > 0 && j.Rows.Validation == 0 {
		log.Printf("No row can be spared for validation: its share is smaller than a row, or only one group is left. Nothing will stop or calibrate the training.")
	}
	return nil
}

// countDuplicates says how many rows repeat another in all of some columns, and so apart from the identifiers.
func countDuplicates(rows *split.Split, compared, identifiers []*table.Column) []features.Note {
	if rows.Repeats == 0 {
		return nil
	}
	count := rows.CountRepeats(features.Digests(compared, features.Options{}))
	if count == 0 || count > rows.Repeats {
		return nil
	}
	apart := ""
	if identifiers != nil {
		var names []string
		for _, c := range identifiers {
			names = append(names, c.Name)
		}
		apart = ", apart from " + phrase.Some(names)
	}
	return []features.Note{{Text: fmt.Sprintf("Found %s%s. Each is on the same side of the split as the row that it repeats.", phrase.Count(count, "duplicate row"), apart)}}
}
