// Package results writes what a finished run leaves: its model, its scores and its report.
package results

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-train/lockstep/coordinator/internal/prepare"
	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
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

	// Remote has other machines help to predict with a model that has just been trained. It may be nil.
	Remote func([]nn.Trained) *exchange.Predictors

	// These are nil unless this process has finished the run.
	outcome *Outcome
	pool    *infer.Pool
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
	pool := r.newPool(m.Networks)
	if r.pool = pool; r.Remote != nil {
		remote := r.Remote(m.Networks)
		pool.Remote, pool.RemoteThreads = remote.Idle, remote.Most
	}
	results := metrics{Steps: t.Step(), Parameters: m.Parameters(), Timing: timing, Validation: t.Summary()}
	results.Diverged, results.KeptStart = t.Diverged(), t.KeptStart
	results.RowsPerSecond = float64(t.Rows()) / max(timing.TrainSeconds, 1e-9)

	// No step has measured the weights that the last one left, so try them on some training rows too.
	shard, line := r.Shards[0], infer.Pipeline{Pool: pool}
	err := line.Run(infer.Batch{Rows: min(shard.Len(), nn.MaxBlockRows), Encode: func(_ *infer.Encoder, first, end int) (*nn.Examples, error) {
		return &nn.Examples{Layout: shard.Layout, Cells: shard.Cells[first*shard.Width() : end*shard.Width()]}, nil
	}})
	if err == nil && r.Rows.Held > 0 {
		if results.Holdout, err = r.scoreHoldout(pool); err == nil {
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

// newPool cuts small parts, since a holdout or a sample may have too few rows to give each thread a large one.
func (r *Writer) newPool(networks []nn.Trained) *infer.Pool {
	pool := infer.NewPool(r.CPU, networks, r.Binding.Encoding)
	pool.PartRows = min(pool.PartRows, 2*infer.PassRows)
	return pool
}

// scoreHoldout also writes the held-out rows' predictions.
func (r *Writer) scoreHoldout(pool *infer.Pool) (scores *score.Scores, err error) {
	classes, format := pool.Target.Classes, apply.CSV(&pool.Target, []string{"row", "actual"})
	spell := func(p *infer.Part) {
		cells := make([]string, 2)
		for row, prediction := range p.All {
			cells[0] = strconv.Itoa(int(r.Scored[row]) + 1)
			if answer := r.Answers.At(row); classes != nil {
				cells[1] = classes[int(answer)]
			} else {
				cells[1] = strconv.FormatFloat(answer, 'f', -1, 64)
			}
			p.Text = format.Append(p.Text, row, cells, prediction)
		}
	}
	err = r.Dir.Write(rundir.Holdout, func(file io.Writer) (err error) {
		out := bufio.NewWriterSize(file, 64<<10)
		scores, err = r.scoreKept(pool, spell, out)
		return cmp.Or(err, out.Flush())
	})
	return scores, err
}

// scoreKept scores the rows that the job has kept. It writes to out any text that spell, which may be nil, gives their parts.
func (r *Writer) scoreKept(pool *infer.Pool, spell func(*infer.Part), out io.Writer) (*score.Scores, error) {
	tally := score.NewTally(&r.Binding.Target, r.Settings.Weight)
	line := infer.Pipeline{Pool: pool, Prepare: spell, Use: func(p *infer.Part) error {
		for row, prediction := range p.All {
			tally.Add(r.Answers.At(row), prediction, r.Weights.Given(row))
		}
		_, err := out.Write(p.Text)
		return err
	}}
	if err := line.Run(infer.Batch{Rows: len(r.Scored), Binding: r.Binding}); err != nil {
		return nil, err
	}
	return tally.Scores(), nil
}

func (r *Writer) testData() apply.File {
	return apply.File{Path: r.Options.TestData, Reading: r.Options.Reading, Log: r.Log}
}

// scoreTestData adds to the metrics, even those of a run that finished without --test-data.
func (r *Writer) scoreTestData(results *metrics, pool *infer.Pool) (err error) {
	if results.Test, err = r.testData().Score(pool); err != nil {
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
		r.pool = r.newPool(o.Model.Networks)
	}
	pool := r.pool
	if !r.Binding.SameInputs(o.Model.Encoding) {
		return nil, inputerr.Errorf("the model in %s was trained with other preprocessing than this command gives, so its held-out rows are unknown: score it with lockstep eval, or give --overwrite", r.Dir.Path)
	}
	var scores []string
	if o.Holdout != nil {
		if o.Holdout.Tally == nil { // the file has no detail, and perhaps no verdict
			if o.Holdout, err = r.scoreKept(pool, nil, io.Discard); err != nil {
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
		if err := r.scoreTestData(&o.metrics, pool); err != nil {
			return nil, err
		}
		scores = append(scores, fmt.Sprintf("Scores on %s of %s:\n%v", phrase.Count(o.Test.Rows, "row"), r.Options.TestData, o.Test))
	}
	if scores == nil {
		scores = []string{"No rows were held out; --test-data or lockstep eval scores the model on another file.\n"}
	}
	o.Text = fmt.Sprintf("%s\nTrained in %.2f s, at %.0f rows a second.%s\nModel: %s\n", strings.Join(scores, "\n"), o.TrainSeconds, o.RowsPerSecond, averaged(o.StepsByWorkers), r.Dir.File(rundir.Model))
	if stale {
		if err := r.writeReport(o, pool); err != nil {
			return o, fmt.Errorf("%w\nThe model is unharmed: fix this, and the same command writes the report", err)
		}
	}
	o.Text += fmt.Sprintf("Report: %s\n", r.Dir.File(rundir.Report))
	return o, nil
}

// averaged says, after a space, how many steps had their gradients averaged over how many workers.
func averaged(stepsByWorkers map[int]int) string {
	total, parts := 0, []string{}
	for _, workers := range slices.Sorted(maps.Keys(stepsByWorkers)) {
		if total += stepsByWorkers[workers]; workers > 1 {
			parts = append(parts, fmt.Sprintf("%d over %d workers", stepsByWorkers[workers], workers))
		}
	}
	switch {
	case total == 0:
		return ""
	case len(parts) == 0:
		return fmt.Sprintf(" The networks took %s, none of them averaged over several workers.", phrase.Count(total, "step"))
	}
	return fmt.Sprintf(" The networks took %s. Steps with averaged gradients: %s.", phrase.Count(total, "step"), strings.Join(parts, ", "))
}
