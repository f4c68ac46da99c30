package apply

import (
	"io"
	"math"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/infer"
	"github.com/lockstep-train/lockstep/internal/score"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/model"
)

// answersIn reads a batch whose last column is the target.
func answersIn(t *table.Table, target *features.Target) (*features.Answers, error) {
	return target.Answers(t, t.Columns[len(t.Columns)-1])
}

// Check reads the file as Score will, so that its faults show before there is a model.
func (f File) Check(encoding *features.Encoding) error {
	return f.answered(encoding, func(*table.Table, *features.Answers) {})
}

// answered passes on each batch with its answers. It says nothing of them, since Score does.
func (f File) answered(encoding *features.Encoding, use func(*table.Table, *features.Answers)) error {
	f.Log = console.New(io.Discard)
	return f.read(encoding, []table.Want{encoding.Target.Want()}, func(batches Batches) (Count, error) {
		for t, err := range batches {
			if err != nil {
				return Count{}, err
			}
			answers, err := answersIn(t, &encoding.Target)
			if err != nil {
				return Count{}, err
			}
			use(t, answers)
		}
		return Count{}, nil
	})
}

// Score measures the model on the rows that have a target.
func (f File) Score(p *model.Predictor) (*score.Scores, error) {
	target := &p.Encoding.Target
	tally, unlabelled := score.NewTally(target), 0
	var answers *features.Answers
	line := pipeline{pool: infer.NewPool(p.CPU, p.Networks, p.Encoding), use: func(p *part) (err error) {
		if p.first == 0 {
			if answers, err = answersIn(p.batch, target); err != nil {
				return err
			}
		}
		for row, prediction := range p.rows {
			answer := answers.At(row)
			if math.IsNaN(answer) {
				unlabelled++
				continue
			}
			tally.Add(answer, prediction)
		}
		return nil
	}}
	switch err := f.read(p.Encoding, []table.Want{target.Want()}, line.run); {
	case err != nil:
		return nil, err
	case tally.Rows() == 0:
		return nil, fault.Inputf("%s: column %q has no values to score against", f.Path, target.Name)
	case unlabelled > 0:
		f.Log.Printf("Left out %s with no %q.", console.Count(unlabelled, "row"), target.Name)
	}
	return tally.Scores(), nil
}
