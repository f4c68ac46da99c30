// Package apply runs a model over a table, to predict or to score, in constant memory.
package apply

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/score"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/model"
)

// A File is a table to run a model over.
type File struct {
	Path    string
	Reading table.Options
	Log     *console.Console
}

// Announcing makes a reader tell the console its notes, and its progress if it takes a while. Call done when it has ended.
func Announcing(o table.Options, log *console.Console) (announcing table.Options, done func()) {
	due := time.Now().Add(time.Second)
	o.Note = func(sentence string) { log.Printf("%s", sentence) }
	o.Progress = func(read, total int64) {
		if now := time.Now(); now.After(due) {
			due = now.Add(200 * time.Millisecond)
			share := 0.0
			if total > 0 {
				share = min(float64(read)/float64(total), 1)
			}
			log.Progress(share, fmt.Sprintf("read %d MB", read/1e6), false)
		}
	}
	return o, log.Clear
}

// A batch is some rows, bound to an encoding, and the other columns asked for.
type batch struct {
	*table.Table
	binding *features.Binding
	extra   []*table.Column
}

// each calls use with each batch, and then reports the unknown categories in them all.
func (f File) each(encoding *features.Encoding, extra []table.Want, use func(batch) error) error {
	reading, done := Announcing(f.Reading, f.Log)
	defer done()
	reader, err := table.Open(f.Path, reading)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }() // it was only read

	wants, unseen := encoding.Wants(), make([]int, len(encoding.Categories))
	for t, err := range reader.Batches(slices.Concat(wants, extra)) {
		if err != nil {
			return err
		}
		b := batch{t, encoding.Bind(t.Columns), t.Columns[len(wants):]}
		b.binding.CountUnseen(unseen)
		if err := use(b); errors.Is(err, model.ErrOverflow) {
			return fault.Inputf("from %s on: %w", t.Where(0), err)
		} else if err != nil {
			return err
		}
	}
	for i, count := range unseen {
		if count > 0 {
			f.Log.Printf("Column %q has a value that the model does not know in %s, which it treats as unknown.", encoding.Categories[i].Name, console.Count(count, "row"))
		}
	}
	return nil
}

func (b batch) predict(p *model.Predictor, use func(row int, prediction []float64)) error {
	return Rows(p, b.binding, func(yield func(int32) bool) {
		for row := range int32(b.Rows) {
			if !yield(row) {
				return
			}
		}
	}, use)
}

// Predict writes a line for each row: the columns named in keep, then the prediction.
func (f File) Predict(p *model.Predictor, out io.Writer, keep []string) error {
	target := &p.Encoding.Target
	var wants []table.Want
	for _, name := range keep {
		if slices.Contains(Header(target), name) {
			return fault.Inputf("--keep %q would give the output two columns of that name", name)
		}
		wants = append(wants, table.Want{Name: name, Kind: table.Text})
	}
	w, kept := NewWriter(out, target, keep), make([]string, len(keep))
	return f.each(p.Encoding, wants, func(b batch) error {
		err := b.predict(p, func(row int, prediction []float64) {
			for i, column := range b.extra {
				kept[i] = column.Texts[row]
			}
			w.Row(kept, prediction)
		})
		return errors.Join(err, w.Flush())
	})
}

// labelled is each, with the target's answers.
func (f File) labelled(encoding *features.Encoding, use func(batch, *features.Answers) error) error {
	return f.each(encoding, []table.Want{encoding.Target.Want()}, func(b batch) error {
		answers, err := encoding.Target.Answers(b.Table, b.extra[0])
		if err != nil {
			return err
		}
		return use(b, answers)
	})
}

// Check reads the file as Score will, so that its faults show before there is a model.
func (f File) Check(encoding *features.Encoding) error {
	f.Log = console.New(io.Discard)
	return f.labelled(encoding, func(batch, *features.Answers) error { return nil })
}

// Score measures the model on the rows that have a target.
func (f File) Score(p *model.Predictor) (*score.Scores, error) {
	target := &p.Encoding.Target
	tally, unlabelled := score.NewTally(target), 0
	err := f.labelled(p.Encoding, func(b batch, answers *features.Answers) error {
		return b.predict(p, func(row int, prediction []float64) {
			if answer := answers.At(row); math.IsNaN(answer) {
				unlabelled++
			} else {
				tally.Add(answer, prediction)
			}
		})
	})
	switch {
	case err != nil:
		return nil, err
	case tally.Rows() == 0:
		return nil, fault.Inputf("%s: column %q has no values to score against", f.Path, target.Name)
	case unlabelled > 0:
		f.Log.Printf("Left out %s with no %q.", console.Count(unlabelled, "row"), target.Name)
	}
	return tally.Scores(), nil
}
