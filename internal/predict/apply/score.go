package apply

import (
	"cmp"
	"math"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/internal/training/score"
	"github.com/lockstep-train/lockstep/nn"
)

// labels are a batch's answers and weights.
type labels struct {
	*features.Answers
	*features.Weights
}

// count reports whether a row is scored.
func (l labels) count(row int) bool { return !math.IsNaN(l.At(row)) && l.Counts(row) }

// A labelReader reads the columns that follow a model's inputs: the target, and perhaps the weight.
type labelReader struct {
	target *features.Target
	weight string
}

// wants takes the weights that were asked for, or else those of the model's training if the file has them.
func (l *labelReader) wants(f File) func(*table.Reader) []table.Want {
	return func(reader *table.Reader) []table.Want {
		if w := l.target.Weighting; w != nil && f.Weight == "" {
			if l.weight, _ = reader.Find(w.Column); l.weight == "" {
				f.Log.Printf("%s has no column %q, by which the training rows were weighted, so its rows count equally.", f.Path, w.Column)
			}
		}
		if l.weight = cmp.Or(f.Weight, l.weight); l.weight == "" {
			return []table.Want{l.target.Want()}
		}
		return []table.Want{{Name: l.weight, Kind: table.Number}, l.target.Want()}
	}
}

func (l *labelReader) read(t *table.Table) (found labels, err error) {
	last := len(t.Columns) - 1
	var weights *table.Column
	if l.weight != "" {
		weights = t.Columns[last-1]
	}
	if found.Answers, err = l.target.Answers(t, t.Columns[last]); err == nil {
		found.Weights, err = features.NewWeights(t, weights, found.Answers)
	}
	return found, err
}

// Examples passes on the rows that Score will score, encoded with their targets. So it also shows the file's input errors before there is a model.
func (f File) Examples(encoding *features.Encoding, use func(*nn.Examples)) error {
	var encoder infer.Encoder
	return f.labelled(encoding, func(b *features.Binding, answers *features.Answers, rows []int32) {
		use(encoder.Label(b, answers, rows))
	})
}

// labelled passes on each batch with its answers, and the rows that count. It says nothing of them, since Score does.
func (f File) labelled(encoding *features.Encoding, use func(*features.Binding, *features.Answers, []int32)) error {
	f.Log = phrase.Logger{}
	reader, binder := labelReader{target: &encoding.Target}, encoding.Binder()
	var rows []int32
	return f.read(encoding, reader.wants(f), func(batches Batches) (Count, error) {
		for t, err := range batches {
			if err != nil {
				return Count{}, err
			}
			labels, err := reader.read(t)
			if err != nil {
				return Count{}, err
			}
			rows = rows[:0]
			for row := range t.Rows {
				if labels.count(row) {
					rows = append(rows, int32(row))
				}
			}
			use(binder.Bind(t.Columns), labels.Answers, rows)
		}
		return Count{}, nil
	})
}

// Score measures the model on the rows that have a target.
func (f File) Score(pool *infer.Pool) (*score.Scores, error) {
	target := &pool.Target
	reader, unlabelled := labelReader{target: target}, 0
	var tally *score.Tally
	var batch labels
	line := &infer.Pipeline{Pool: pool, Use: func(p *infer.Part) (err error) {
		if p.First == 0 {
			if batch, err = reader.read(p.Table); err != nil {
				return err
			}
		}
		for row, prediction := range p.All {
			if batch.count(row) {
				tally.Add(batch.At(row), prediction, batch.Given(row))
			} else {
				unlabelled++
			}
		}
		return nil
	}}
	err := f.read(pool.Encoding, reader.wants(f), func(batches Batches) (Count, error) {
		tally = score.NewTally(target, reader.weight)
		return feed(line, batches)
	})
	weightless := ""
	if reader.weight != "" {
		weightless = " or a weight of 0"
	}
	switch {
	case err != nil:
		return nil, err
	case tally.Rows() == 0:
		return nil, inputerr.Errorf("%s: column %q has no values to score against%s", f.Path, target.Name, weightless)
	case unlabelled > 0:
		f.Log.Printf("Left out %s with no %q%s.", phrase.Count(unlabelled, "row"), target.Name, weightless)
	}
	return tally.Scores(), nil
}
