// Package apply runs a model over a table's file, to predict or to score.
package apply

import (
	"io"
	"slices"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/score"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/model"
)

// A Job is a predictor and the file to run it over.
type Job struct {
	Predictor *model.Predictor
	Path      string
	Log       *console.Console
}

// each calls use with each batch, its extra columns and its predictions.
func (j Job) each(extra []table.Want, use func(batch *table.Table, extra []*table.Column, predictions []float64) error) error {
	reader, err := table.Open(j.Path)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }() // it was only read

	encoding := j.Predictor.Encoding
	wants, unseen := encoding.Wants(), make([]int, len(encoding.Categories))
	_, examples := encoding.Shape()
	for batch, err := range reader.Batches(slices.Concat(wants, extra)) {
		if err != nil {
			return err
		}
		binding, size := encoding.Bind(batch.Columns), batch.Rows*examples.Width()
		binding.CountUnseen(unseen)
		examples.Cells = slices.Grow(examples.Cells[:0], size)[:size]
		for row := range batch.Rows {
			binding.Encode(examples.Row(row), row)
		}
		predictions, err := j.Predictor.Predict(&examples)
		if err != nil {
			return fault.Inputf("%s, from line %d on: %w", j.Path, batch.Line(0), err)
		}
		if err := use(batch, batch.Columns[len(wants):], predictions); err != nil {
			return err
		}
	}
	for i, count := range unseen {
		if count > 0 {
			j.Log.Printf("Column %q has a value that the model does not know in %s, which it treats as unknown.", encoding.Categories[i].Name, console.Count(count, "row"))
		}
	}
	return nil
}

// Predict writes a line for each row: the columns named in keep, then the prediction.
func (j Job) Predict(out io.Writer, keep []string) error {
	target := &j.Predictor.Encoding.Target
	var wants []table.Want
	for _, name := range keep {
		if slices.Contains(Header(target), name) {
			return fault.Inputf("--keep %q would give the output two columns of that name", name)
		}
		wants = append(wants, table.Want{Name: name, Kind: table.Text})
	}
	w, kept := NewWriter(out, target, keep), make([]string, len(keep))
	return j.each(wants, func(batch *table.Table, columns []*table.Column, predictions []float64) error {
		for row := range batch.Rows {
			for i, column := range columns {
				kept[i] = column.Texts[row]
			}
			w.Row(kept, predictions, row)
		}
		return w.Flush()
	})
}

// Score measures the model on the rows that have a target.
func (j Job) Score() (*score.Scores, error) {
	target := &j.Predictor.Encoding.Target
	var answers, predicted []float64
	unlabelled, width := 0, max(len(target.Classes), 1)
	err := j.each([]table.Want{target.Want()}, func(batch *table.Table, columns []*table.Column, predictions []float64) error {
		rows := features.Labelled(columns[0])
		more, err := target.Answers(batch, columns[0], rows)
		answers, unlabelled = append(answers, more...), unlabelled+batch.Rows-len(rows)
		for _, row := range rows {
			predicted = append(predicted, predictions[int(row)*width:][:width]...)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case len(answers) == 0:
		return nil, fault.Inputf("%s: column %q has no values to score against", j.Path, target.Name)
	case unlabelled > 0:
		j.Log.Printf("Left out %s with no %q.", console.Count(unlabelled, "row"), target.Name)
	}
	return score.Measure(target, answers, predicted), nil
}
