package coordinator

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/split"
	"github.com/lockstep-train/lockstep/internal/table"
)

// split chooses the rows for training, validation and scoring. classes is 0 for amounts.
func (j *job) split(t *columns, inputs []*table.Column, classes int, log *console.Console) (err error) {
	s := j.settings
	class := func(row int) int {
		switch answer := j.answers.At(row); {
		case math.IsNaN(answer) || !j.weights.Counts(row):
			return -1
		case classes > 0:
			return int(answer)
		}
		return 0
	}
	rows := split.Table{Rows: t.Rows, Keys: features.Digests(inputs, s.Features), Stratum: class}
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

	shares := split.Shares{Held: s.Holdout, Validation: s.Validation}
	switch {
	case s.Split == "last" || shares == split.Shares{}:
		j.rows, err = split.Last(rows, shares)
	case t.group != nil:
		rows.Keys = features.Digests([]*table.Column{t.group}, s.Features)
		rows.Stratum = func(row int) int { return min(class(row), 0) } // a group has rows of any class
		if j.rows, err = split.Grouped(rows, shares, s.Objective.Seed); err == nil && j.rows.Held == 0 && s.Holdout > 0 {
			err = fault.Inputf("--group %q has too few different values to hold any out", s.Group)
		}
	default:
		if j.rows, err = split.Random(rows, shares, s.Objective.Seed); err == nil && j.rows.Duplicates > 0 {
			log.Printf("Found %s, each kept with its twins.", console.Count(j.rows.Duplicates, "duplicate row"))
		}
	}
	if err != nil {
		return err
	}
	if j.rows.Training == 0 {
		return fault.Inputf("%s: the target %q has no values", t.Name, s.Target)
	}
	if unused := t.Rows - j.rows.Fitting() - j.rows.Held; unused > 0 && s.Weight != "" {
		log.Printf("Left out %s with no %q or a weight of 0.", console.Count(unused, "row"), s.Target)
	} else if unused > 0 {
		log.Printf("Left out %s with no %q.", console.Count(unused, "row"), s.Target)
	}
	if s.Validation > 0 && j.rows.Validation == 0 {
		log.Printf("No row can be spared for validation: its share is smaller than a row, or only one group is left. Nothing will stop or calibrate the training.")
	}
	return nil
}
