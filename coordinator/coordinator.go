// Package coordinator runs a training job: it prepares a table, trains an ensemble on it, in this
// process or over workers, and writes the model, its scores and its report. The command of the same name calls [Run].
package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/lockstep-train/lockstep/coordinator/internal/prepare"
	"github.com/lockstep-train/lockstep/coordinator/internal/results"
	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/store/upload"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// A Result is a finished run.
type Result struct {
	Directory string // which docs/formats.md describes
	Model     *model.Model

	// Holdout and Test have the scores of the held-out rows and of TestData, if there were any,
	// by the names that the command prints, such as "accuracy", "AUC" and "RMSE".
	Holdout, Test map[string]float64

	text string
}

// String is what the command prints.
func (r *Result) String() string { return r.text }

// A run is a job with the means to carry it out.
type run struct {
	Options
	log     phrase.Logger
	cpu     *nn.CPU
	board   progress.Board
	cluster *group.Cluster // nil without workers
	job     *prepare.Job
	dir     *rundir.Dir
	upload  upload.Upload

	sharedCores int // among spawned workers, if the plan divides them
}

// Run trains, resumes or reports the run that the options describe. If ctx ends first, it saves a checkpoint and returns
// the context's cause. If only the report or the upload fails, it returns the result with the error. A nil log discards all messages.
func Run(ctx context.Context, o Options, log *slog.Logger) (result *Result, err error) {
	table, err := o.parse()
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	r := &run{Options: o, log: phrase.Logger{To: log}, upload: upload.Upload{Prefix: o.Upload, Overwrite: o.Overwrite}}
	defer func() { r.close(err) }()
	if err := r.start(ctx, table.Settings); err != nil {
		return nil, err
	}

	r.board.Describe(table.Settings.Target, o.Data == "")
	closeDashboard, err := r.openDashboard()
	if err != nil {
		return nil, err
	}
	defer closeDashboard()

	if r.job, err = interruptibly(ctx, func() (*prepare.Job, error) { return prepare.Table(table, r.log) }); err != nil {
		return nil, err
	}
	r.board.Describe(r.job.Settings.Target, o.Data == "") // reading settles its spelling
	if r.dir, err = r.upload.OpenDirectory(ctx, r.job.Path, r.job.Identity); err != nil {
		return nil, err
	}
	r.log.Printf("Run directory: %s", r.job.Path)

	writer := &results.Writer{Job: r.job, Options: table, Dir: r.dir, CPU: r.cpu, Log: r.log, Remote: r.remotePredictors()}
	if writer.Finished() {
		r.log.Printf("This run has already finished; --overwrite trains it again.")
	} else if err := r.train(ctx, writer.Finish); err != nil {
		return nil, err
	}
	r.board.Enter(progress.Done)
	return r.deliver(ctx, writer)
}

// start tries everything that can fail before the table is read: the CPU, the upload and the cluster's ports.
func (r *run) start(ctx context.Context, s *recipe.Settings) (err error) {
	if err := r.upload.Check(r.Out, r.Data, r.TestData, s.StartPath); err != nil {
		return err
	}
	if r.cpu, err = option.StartCPU(r.Threads, r.Kernels); err != nil {
		return err
	}
	if err := r.cpu.Check(s.Objective.Precision); err != nil && (r.Workers == 0 || r.Spawn) {
		return inputerr.Errorf("--precision: %w", err)
	}
	if err := r.upload.Try(ctx, r.log); err != nil {
		return err
	}
	return r.listen(ctx, s)
}

// deliver completes the run's directory with its report, and uploads it.
func (r *run) deliver(ctx context.Context, writer *results.Writer) (result *Result, err error) {
	err = r.upload.Deliver(ctx, r.dir, func() error {
		o, err := writer.Report()
		if o != nil {
			result = &Result{r.dir.Path, o.Model, o.Holdout.ByName(), o.Test.ByName(), o.Text}
		}
		return err
	})
	if err == nil && r.Upload != "" {
		result.text += fmt.Sprintf("Uploaded: %s\n", s3.Join(r.Upload, ""))
	}
	return result, err
}

func (r *run) close(outcome error) {
	if r.dir != nil {
		r.dir.Close()
	}
	if r.cluster != nil {
		r.cluster.Close(outcome)
	}
	if r.cpu != nil {
		r.cpu.Close()
	}
}

// interruptibly abandons f, which may be blocked on a file, when ctx ends.
func interruptibly(ctx context.Context, f func() (*prepare.Job, error)) (*prepare.Job, error) {
	var j *prepare.Job
	done := make(chan error, 1)
	go func() {
		var err error
		j, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return j, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
