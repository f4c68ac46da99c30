package coordinator

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/course"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/score"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// metrics is the content of metrics.json. Scores are absent if there were no rows for them.
type metrics struct {
	Steps      int `json:"steps"`
	Parameters int `json:"parameters"`
	rundir.Timing
	RowsPerSecond float64         `json:"rows_per_second"`
	Validation    *course.Summary `json:"validation,omitempty"`
	Holdout       *score.Scores   `json:"holdout,omitempty"`
	Baseline      *score.Scores   `json:"baseline,omitempty"`
	Test          *score.Scores   `json:"test,omitempty"`
	Diverged      int             `json:"diverged,omitempty"` // of the members
	KeptStart     bool            `json:"kept_start,omitempty"`
}

// finish writes the model and its scores.
func (r *run) finish() error {
	m := &model.Model{Networks: r.course.Networks(), Encoding: r.binding.Encoding, Trained: r.trained()}
	predictor := m.Predictor(r.cpu)
	results := metrics{Steps: r.course.Step(), Parameters: m.Parameters(), Timing: r.timing, Validation: r.course.Summary()}
	results.Diverged, results.KeptStart = r.course.Diverged(), r.course.KeptStart
	results.RowsPerSecond = float64(r.course.Rows()) / max(r.timing.TrainSeconds, 1e-9)

	// No step has measured the weights that the last one left, so try them on some training rows too.
	tried := *r.shards[0]
	tried.Cells = tried.Cells[:min(tried.Len(), nn.MaxBlockRows)*tried.Width()]
	_, err := predictor.Predict(&tried)
	if err == nil && r.rows.Held > 0 {
		if results.Holdout, err = r.scoreHoldout(predictor); err == nil {
			results.Baseline = results.Holdout.Baseline
		}
	}
	var file []byte
	if start := r.settings.Start; r.course.KeptStart && start.Encoding.Target.NonNegative == m.Encoding.Target.NonNegative {
		m = start.Model // as it was, though its scores stand beside the guess of these rows
	}
	if err == nil {
		file, err = m.Encode()
	}
	if results.Validation != nil {
		r.log.Printf("%v", results.Validation)
	}
	if errors.Is(err, model.ErrNotFinite) || errors.Is(err, model.ErrOverflow) {
		return nn.ErrDiverged
	} else if err != nil {
		return err
	}
	if err := r.dir.WriteBytes(rundir.Model, file); err != nil {
		return err
	}
	r.outcome = &outcome{results, m, sha256.Sum256(file)}
	return r.dir.Finish(results)
}

// scoreHoldout also writes the held-out rows' predictions.
func (r *run) scoreHoldout(predictor *model.Predictor) (*score.Scores, error) {
	target := &r.binding.Target
	var scores *score.Scores
	err := r.dir.Write(rundir.Holdout, func(out io.Writer) (err error) {
		w := apply.NewWriter(out, target, []string{"row", "actual"})
		scores, err = r.scoreKept(predictor, func(row int, prediction []float64) {
			answer, cells := r.answers.At(row), [2]string{strconv.Itoa(int(r.scored[row]) + 1)}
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
func (r *run) scoreKept(predictor *model.Predictor, show func(row int, prediction []float64)) (*score.Scores, error) {
	tally := score.NewTally(&r.binding.Target, r.settings.Weight)
	err := apply.Rows(predictor, r.binding, r.kept, func(row int, prediction []float64) {
		tally.Add(r.answers.At(row), prediction, r.weights.Given(row))
		show(row, prediction)
	})
	if err != nil {
		return nil, err
	}
	return tally.Scores(), nil
}

func (r *run) testData() apply.File {
	return apply.File{Path: r.options.TestData, Reading: r.options.Reading, Log: r.log}
}

// scoreTestData adds to the metrics, even those of a run that finished without --test-data.
func (r *run) scoreTestData(results *metrics, predictor *model.Predictor) (err error) {
	if results.Test, err = r.testData().Score(predictor); err != nil {
		return fmt.Errorf("--test-data: %w", err)
	}
	return r.dir.WriteJSON(rundir.Metrics, results)
}

// An outcome is what a finished run has written.
type outcome struct {
	metrics
	model  *model.Model
	digest [sha256.Size]byte // of the model's file
}

// readOutcome reads what another process wrote.
func (r *run) readOutcome() (*outcome, error) {
	o := &outcome{}
	text, err := os.ReadFile(r.dir.File(rundir.Metrics))
	if err == nil {
		err = json.Unmarshal(text, &o.metrics)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w; delete it, and the same command writes it again", r.dir.File(rundir.Metrics), err)
	}
	file, err := os.ReadFile(r.dir.File(rundir.Model))
	if err == nil {
		o.digest = sha256.Sum256(file)
		o.model, err = model.Decode(file)
	}
	return o, err
}

// report prints a finished run, whichever process finished it, and writes its report if that is missing or out of date.
func (r *run) report(out io.Writer) (err error) {
	o, stale := r.outcome, r.outcome != nil || r.options.TestData != "" || !r.dir.Reported()
	if o == nil {
		if o, err = r.readOutcome(); err != nil {
			return err
		}
	}
	predictor := (&model.Model{Networks: o.model.Networks, Encoding: r.binding.Encoding}).Predictor(r.cpu)
	if !r.binding.SameInputs(o.model.Encoding) {
		return fault.Inputf("the model in %s has other preprocessing than this run, and no checkpoint says how it was split: score it with lockstep eval, or give --overwrite", r.dir.Path)
	}
	var scores []string
	if o.Holdout != nil {
		if o.Holdout.Tally == nil { // the file has no detail, and perhaps no verdict
			if o.Holdout, err = r.scoreKept(predictor, func(int, []float64) {}); err != nil {
				return err
			}
			o.Baseline = o.Holdout.Baseline
		}
		source := ""
		if r.options.Data == "" {
			source = " of the synthetic sample"
		}
		scores = append(scores, fmt.Sprintf("Scores on %s%s:\n%v", console.Count(o.Holdout.Rows, "held-out row"), source, o.Holdout))
	}
	if r.options.TestData != "" {
		if err := r.scoreTestData(&o.metrics, predictor); err != nil {
			return err
		}
		scores = append(scores, fmt.Sprintf("Scores on %s of %s:\n%v", console.Count(o.Test.Rows, "row"), r.options.TestData, o.Test))
	}
	if scores == nil {
		scores = []string{"No rows were held out; --test-data or lockstep eval scores the model on another file.\n"}
	}
	_, err = fmt.Fprintf(out, "%s\nTrained in %.2f s, at %.0f rows a second.\nModel: %s\n", strings.Join(scores, "\n"), o.TrainSeconds, o.RowsPerSecond, r.dir.File(rundir.Model))
	if stale { // even if nobody reads the output
		if err := r.writeReport(o, predictor); err != nil {
			return fmt.Errorf("%w\nThe model is unharmed: mend this, and the same command writes the report", err)
		}
	}
	if err == nil {
		_, err = fmt.Fprintf(out, "Report: %s\n", r.dir.File(rundir.Report))
	}
	return err
}
