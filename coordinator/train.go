package coordinator

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep-train/lockstep/internal/cluster/dispatch"
	"github.com/lockstep-train/lockstep/internal/data/sample"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/nn"
)

// train takes the run from its last checkpoint, or its start, to the end of its training, and then calls finish.
func (r *run) train(ctx context.Context, finish func(*ensemble.Training, rundir.Timing) error) error {
	j := r.job
	x := r.newTrainer()
	err := r.checkMemory()
	if err == nil && r.Data == "" {
		err = r.dir.Add(sample.File, sample.CSV(sample.Rows))
	}
	if err != nil {
		return err
	}
	m := &monitor{run: r, trainer: x}
	m.training = ensemble.New(j.Settings, j.Members, j.Plan, j.Validation, x)

	workers, err := m.resume()
	if err == nil {
		workers, err = r.waitFor(ctx, workers)
	}
	if err == nil {
		err = r.dir.Begin()
	}
	if err == nil {
		err = m.follow(ctx, workers)
	}
	if err == nil {
		r.board.Enter(progress.Finishing)
		err = finish(m.training, m.timing)
	}
	if timings := x.Timings(); err == nil && timings != "" {
		r.log.Printf("%s", timings)
	}
	if step := m.training.Step(); errors.Is(err, nn.ErrDiverged) {
		// A resume would diverge at the same step, so the directory is left free for other options.
		return errors.Join(fmt.Errorf("training diverged after %s: %w.\nNo model was written. %s", phrase.Count(step, "step"), err, remedy(j.Settings, step)), r.dir.Clear())
	}
	return err
}

func (r *run) newTrainer() dispatch.Trainer {
	return dispatch.New(dispatch.Options{
		Exchange: r.Exchange, Job: &r.job.Job, Shards: r.job.Shards, CPU: r.cpu, Cluster: r.cluster, SharedCores: r.sharedCores,
		CheckpointEvery: r.CheckpointEvery, Log: r.log,
	})
}
