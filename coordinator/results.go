package coordinator

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/score"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// metrics is the content of metrics.json. The scores are absent if no rows were held out.
type metrics struct {
	Steps      int `json:"steps"`
	Parameters int `json:"parameters"`
	rundir.Timing
	RowsPerSecond float64       `json:"rows_per_second"`
	Holdout       *score.Scores `json:"holdout,omitempty"`
	Baseline      *score.Scores `json:"baseline,omitempty"`
}

// finish writes the model and its scores.
func (r *run) finish() error {
	m := &model.Model{Network: r.Network, Weights: r.Weights, Encoding: r.encoding}
	predictor := m.Predictor(r.cpu)

	// No step has measured the weights that the last one left, so try them on some training rows too.
	tried := *r.shards[0]
	tried.Cells = tried.Cells[:min(tried.Len(), nn.MaxBlockRows)*tried.Width()]
	_, overflow := predictor.Predict(&tried)
	predictions, heldOverflow := predictor.Predict(r.holdout)
	file, err := m.Encode()
	if errors.Is(err, model.ErrNotFinite) || overflow != nil || heldOverflow != nil {
		return nn.ErrDiverged
	} else if err != nil {
		return err
	}
	if err := r.dir.WriteBytes(rundir.Model, file); err != nil {
		return err
	}

	results := metrics{Steps: r.steps, Parameters: r.Network.Parameters(), Timing: r.Timing}
	results.RowsPerSecond = float64(r.settings.Epochs) * float64(r.Plan.Rows) / max(r.TrainSeconds, 1e-9)
	if len(r.heldRows) > 0 {
		results.Holdout = score.Measure(&r.encoding.Target, r.heldAnswers, predictions)
		results.Baseline = results.Holdout.Baseline
		if err := r.dir.Write(rundir.Holdout, func(w io.Writer) error { return r.writeHoldout(w, predictions) }); err != nil {
			return err
		}
	}
	return r.dir.WriteJSON(rundir.Metrics, results)
}

func (r *run) writeHoldout(out io.Writer, predictions []float64) error {
	target := &r.encoding.Target
	w := apply.NewWriter(out, target, []string{"row", "actual"})
	for i, answer := range r.heldAnswers {
		var actual string
		if target.Classes != nil {
			actual = target.Classes[int(answer)]
		} else {
			actual = strconv.FormatFloat(answer, 'f', -1, 64)
		}
		w.Row([]string{strconv.Itoa(int(r.heldRows[i]) + 1), actual}, predictions, i)
	}
	return w.Flush()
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
	scores := "No rows were held out; lockstep eval scores the model on another file.\n"
	if m.Holdout != nil {
		source := ""
		if r.options.Data == "" {
			source = " of the synthetic sample"
		}
		scores = fmt.Sprintf("Scores on %s%s:\n%v", console.Count(m.Holdout.Rows, "held-out row"), source, m.Holdout)
	}
	_, err = fmt.Fprintf(out, "%s\nTrained in %.2f s, at %.0f rows a second.\nModel: %s\n", scores, m.TrainSeconds, m.RowsPerSecond, r.dir.File(rundir.Model))
	return err
}
