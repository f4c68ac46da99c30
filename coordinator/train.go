package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-train/lockstep/nn"
)

// A crew computes gradients: the worker in this process, or a cluster.
type crew interface {
	// gather hands out the job and waits for a number of workers.
	gather(ctx context.Context, j *job, workers int) error

	// sum returns the gradient of all shards at the state's step, which is valid
	// until the next call. It tells staffed how many workers there are.
	sum(ctx context.Context, state *nn.State, staffed func(workers int)) (*nn.Sum, error)

	// close takes the run's outcome.
	close(outcome error)
}

// train is the step loop.
func (r *run) train(ctx context.Context, workers crew) (err error) {
	p, err := startProgress(r.dir, r.log, r.Step, r.steps)
	if err != nil {
		return err
	}
	saver := newSaver(r.dir, r.Network, r.options.CheckpointEvery)
	staffed := p.staffed
	optimizer := nn.NewOptimizer(r.Network, r.settings.Rule, r.cpu)

	for began := time.Now(); r.Step < r.steps && err == nil; {
		var sum *nn.Sum
		if sum, err = workers.sum(ctx, r.State, staffed); err != nil {
			break
		}
		var loss float64
		var applied bool
		rows, blocks := r.Plan.Size(r.Step)
		if loss, applied, err = optimizer.Apply(r.State, sum, rows, blocks, r.settings.RateAt(r.Step, r.steps)); !applied {
			continue
		}
		now := time.Now()
		seconds := now.Sub(began).Seconds()
		r.TrainSeconds, r.LongestStepSeconds, began = r.TrainSeconds+seconds, max(r.LongestStepSeconds, seconds), now
		if err = p.stepped(rows, loss); err == nil {
			err = saver.offer(r.Checkpoint, now)
		}
	}

	if failed := errors.Join(p.stop(), saver.wait()); err == nil {
		err = failed
	}
	if errors.Is(err, nn.ErrDiverged) {
		return err
	}
	// The state changes only between steps, so it is sound however the loop ended.
	if failed := r.dir.Save(r.Network, r.Checkpoint); failed != nil {
		return fmt.Errorf("%w\nThe earlier checkpoints are unharmed: mend this, and the same command resumes from them", failed)
	} else if err != nil {
		return fmt.Errorf("%w\nStep %d of %d is saved, and the same command resumes from it", err, r.Step, r.steps)
	}
	return nil
}
