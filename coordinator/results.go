package coordinator

import (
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
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/score"
	"github.com/lockstep-train/lockstep/internal/split"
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
}

// finish writes the model and its scores.
func (r *run) finish() error {
	m := &model.Model{Networks: r.course.Networks(), Encoding: r.binding.Encoding}
	predictor := m.Predictor(r.cpu)
	results := metrics{Steps: r.course.Step(), Parameters: m.Parameters(), Timing: r.timing, Validation: r.course.Summary()}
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
	return r.dir.WriteJSON(rundir.Metrics, results)
}

// scoreHoldout also writes the held-out rows' predictions.
func (r *run) scoreHoldout(predictor *model.Predictor) (*score.Scores, error) {
	target := &r.binding.Target
	tally := score.NewTally(target)
	err := r.dir.Write(rundir.Holdout, func(out io.Writer) error {
		w := apply.NewWriter(out, target, []string{"row", "actual"})
		err := apply.Rows(predictor, r.binding, r.rows.Rows(split.Held), func(row int, prediction []float64) {
			answer, cells := r.answers.At(row), [2]string{strconv.Itoa(row + 1)}
			if target.Classes != nil {
				cells[1] = target.Classes[int(answer)]
			} else {
				cells[1] = strconv.FormatFloat(answer, 'f', -1, 64)
			}
			tally.Add(answer, prediction)
			w.Row(cells[:], prediction)
		})
		return errors.Join(err, w.Flush())
	})
	if err != nil {
		return nil, err
	}
	return tally.Scores(), nil
}

// scoreTestData adds to the metrics, even those of a run that finished without --test-data.
func (r *run) scoreTestData(results *metrics) error {
	m, err := model.Load(r.dir.File(rundir.Model))
	if err != nil {
		return err
	}
	file := apply.File{Path: r.options.TestData, Reading: r.options.Reading, Log: r.log}
	if results.Test, err = file.Score(m.Predictor(r.cpu)); err != nil {
		return fmt.Errorf("--test-data: %w", err)
	}
	return r.dir.WriteJSON(rundir.Metrics, results)
}

// report prints a finished run from its metrics, whichever process finished it.
func (r *run) report(out io.Writer) error {
	var m metrics
	text, err := os.ReadFile(r.dir.File(rundir.Metrics))
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w; delete it, and the same command writes it again", r.dir.File(rundir.Metrics), err)
	}
	var scores []string
	if m.Holdout != nil {
		source := ""
		if r.options.Data == "" {
			source = " of the synthetic sample"
		}
		scores = append(scores, fmt.Sprintf("Scores on %s%s:\n%v", console.Count(m.Holdout.Rows, "held-out row"), source, m.Holdout))
	}
	if r.options.TestData != "" {
		if err := r.scoreTestData(&m); err != nil {
			return err
		}
		scores = append(scores, fmt.Sprintf("Scores on %s of %s:\n%v", console.Count(m.Test.Rows, "row"), r.options.TestData, m.Test))
	}
	if scores == nil {
		scores = []string{"No rows were held out; --test-data or lockstep eval scores the model on another file.\n"}
	}
	_, err = fmt.Fprintf(out, "%s\nTrained in %.2f s, at %.0f rows a second.\nModel: %s\n", strings.Join(scores, "\n"), m.TrainSeconds, m.RowsPerSecond, r.dir.File(rundir.Model))
	return err
}
