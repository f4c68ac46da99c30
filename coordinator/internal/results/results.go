// Package results writes what a finished run leaves: its model, its scores and its report.
package results

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/lockstep-train/lockstep/coordinator/internal/prepare"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/score"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// metrics is the content of metrics.json. Scores are absent if there were no rows for them.
type metrics struct {
	Steps      int `json:"steps"`
	Parameters int `json:"parameters"`
	rundir.Timing
	RowsPerSecond float64           `json:"rows_per_second"`
	Validation    *ensemble.Summary `json:"validation,omitempty"`
	Holdout       *score.Scores     `json:"holdout,omitempty"`
	Baseline      *score.Scores     `json:"baseline,omitempty"`
	Test          *score.Scores     `json:"test,omitempty"`
	Diverged      int               `json:"diverged,omitempty"` // of the members
	KeptStart     bool              `json:"kept_start,omitempty"`
}

// A Writer writes one run's results, or reads those that another process wrote.
type Writer struct {
	*prepare.Job
	Options *prepare.Options
	Dir     *rundir.Dir
	CPU     *nn.CPU
	Log     phrase.Logger

	outcome *Outcome // nil unless this process has finished the run
}

// Finished reports whether the results are there and sound. If not, the last checkpoint gives them again.
func (r *Writer) Finished() bool {
	if !r.Dir.Finished() {
		return false
	}
	_, err := model.Load(r.Dir.File(rundir.Model))
	if err != nil {
		r.Log.Printf("%v. It will be written again.", err)
	}
	return err == nil
}

// Finish writes the model of a training that has ended, and its scores.
func (r *Writer) Finish(t *ensemble.Training, timing rundir.Timing) error {
	m := &model.Model{Networks: t.Networks(), Encoding: r.Binding.Encoding, Trained: r.Trained()}
	predictor := m.Predictor(r.CPU)
	results := metrics{Steps: t.Step(), Parameters: m.Parameters(), Timing: timing, Validation: t.Summary()}
	results.Diverged, results.KeptStart = t.Diverged(), t.KeptStart
	results.RowsPerSecond = float64(t.Rows()) / max(timing.TrainSeconds, 1e-9)

	// No step has measured the weights that the last one left, so try them on some training rows too.
	tried := *r.Shards[0]
	tried.Cells = tried.Cells[:min(tried.Len(), nn.MaxBlockRows)*tried.Width()]
	_, err := predictor.Predict(&tried)
	if err == nil && r.Rows.Held > 0 {
		if results.Holdout, err = r.scoreHoldout(predictor); err == nil {
			results.Baseline = results.Holdout.Baseline
		}
	}
	var file []byte
	if start := r.Start; t.KeptStart && start.Encoding.Target.NonNegative == m.Encoding.Target.NonNegative {
		m = start // as it was, though its scores stand beside the guess of these rows
	}
	if err == nil {
		file, err = m.Encode()
	}
	if results.Validation != nil {
		r.Log.Printf("%v", results.Validation)
	}
	if errors.Is(err, model.ErrNotFinite) || errors.Is(err, model.ErrOverflow) {
		return nn.ErrDiverged
	} else if err != nil {
		return err
	}
	if err := r.Dir.WriteBytes(rundir.Model, file); err != nil {
		return err
	}
	r.outcome = &Outcome{metrics: results, Model: m, digest: sha256.Sum256(file)}
	return r.Dir.Finish(results)
}

// scoreHoldout also writes the held-out rows' predictions.
func (r *Writer) scoreHoldout(predictor *model.Predictor) (*score.Scores, error) {
	target := &r.Binding.Target
	var scores *score.Scores
	err := r.Dir.Write(rundir.Holdout, func(out io.Writer) (err error) {
		w := apply.NewWriter(out, target, []string{"row", "actual"})
		scores, err = r.scoreKept(predictor, func(row int, prediction []float64) {
			answer, cells := r.Answers.At(row), [2]string{strconv.Itoa(int(r.Scored[row]) + 1)}
			if target.Classes != nil {
				cells[1] = target.Classes[int(answer)]
			} else {
				cells[1] = strconv.FormatFloat(answer, 'f', -1, 64)
			}
			w.Row(cells[:], prediction)
		})
		return errors.Join(err, w.Flush())
	})
	return scores, err
}

// scoreKept scores the rows that the job has kept, and shows each prediction.
func (r *Writer) scoreKept(predictor *model.Predictor, show func(row int, prediction []float64)) (*score.Scores, error) {
	tally := score.NewTally(&r.Binding.Target, r.Settings.Weight)
	err := apply.Rows(predictor, r.Binding, r.Kept, func(row int, prediction []float64) {
		tally.Add(r.Answers.At(row), prediction, r.Weights.Given(row))
		show(row, prediction)
	})
	if err != nil {
		return nil, err
	}
	return tally.Scores(), nil
}

func (r *Writer) testData() apply.File {
	return apply.File{Path: r.Options.TestData, Reading: r.Options.Reading, Log: r.Log}
}

// scoreTestData adds to the metrics, even those of a run that finished without --test-data.
func (r *Writer) scoreTestData(results *metrics, predictor *model.Predictor) (err error) {
	if results.Test, err = r.testData().Score(predictor); err != nil {
		return fmt.Errorf("--test-data: %w", err)
	}
	return r.Dir.WriteJSON(rundir.Metrics, results)
}

// An Outcome is what a finished run has written.
type Outcome struct {
	metrics
	Model  *model.Model
	Text   string            // the scores and the paths, for a person
	digest [sha256.Size]byte // of the model's file
}

// readOutcome reads what another process wrote.
func (r *Writer) readOutcome() (*Outcome, error) {
	o := &Outcome{}
	text, err := os.ReadFile(r.Dir.File(rundir.Metrics))
	if err == nil {
		err = json.Unmarshal(text, &o.metrics)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w; delete it, and the same command writes it again", r.Dir.File(rundir.Metrics), err)
	}
	file, err := os.ReadFile(r.Dir.File(rundir.Model))
	if err == nil {
		o.digest = sha256.Sum256(file)
		o.Model, err = model.Decode(file)
	}
	return o, err
}

// Report returns a finished run's outcome, whichever process finished it, and writes its report if that is missing or out of date.
// It returns the outcome even if that last part fails.
func (r *Writer) Report() (o *Outcome, err error) {
	o, stale := r.outcome, r.outcome != nil || r.Options.TestData != "" || !r.Dir.Reported()
	if o == nil {
		if o, err = r.readOutcome(); err != nil {
			return nil, err
		}
	}
	predictor := (&model.Model{Networks: o.Model.Networks, Encoding: r.Binding.Encoding}).Predictor(r.CPU)
	if !r.Binding.SameInputs(o.Model.Encoding) {
		return nil, inputerr.Errorf("the model in %s was trained with other preprocessing than this command gives, so its held-out rows are unknown: score it with lockstep eval, or give --overwrite", r.Dir.Path)
	}
	var scores []string
	if o.Holdout != nil {
		if o.Holdout.Tally == nil { // the file has no detail, and perhaps no verdict
			if o.Holdout, err = r.scoreKept(predictor, func(int, []float64) {}); err != nil {
				return nil, err
			}
			o.Baseline = o.Holdout.Baseline
		}
		source := ""
		if r.Options.Data == "" {
			source = " of the synthetic sample"
		}
		scores = append(scores, fmt.Sprintf("Scores on %s%s:\n%v", phrase.Count(o.Holdout.Rows, "held-out row"), source, o.Holdout))
	}
	if r.Options.TestData != "" {
		if err := r.scoreTestData(&o.metrics, predictor); err != nil {
			return nil, err
		}
		scores = append(scores, fmt.Sprintf("Scores on %s of %s:\n%v", phrase.Count(o.Test.Rows, "row"), r.Options.TestData, o.Test))
	}
	if scores == nil {
		scores = []string{"No rows were held out; --test-data or lockstep eval scores the model on another file.\n"}
	}
	o.Text = fmt.Sprintf("%s\nTrained in %.2f s, at %.0f rows a second.\nModel: %s\n", strings.Join(scores, "\n"), o.TrainSeconds, o.RowsPerSecond, r.Dir.File(rundir.Model))
	if stale {
		if err := r.writeReport(o, predictor); err != nil {
			return o, fmt.Errorf("%w\nThe model is unharmed: mend this, and the same command writes the report", err)
		}
	}
	o.Text += fmt.Sprintf("Report: %s\n", r.Dir.File(rundir.Report))
	return o, nil
}
