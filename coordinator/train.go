package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-train/lockstep/internal/course"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/watch"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// A crew computes gradients and logits: the worker in this process, or a cluster.
type crew interface {
	// showOn says where to post the workers and their events. It comes before gather.
	showOn(board *watch.Board)

	// gather hands out the job and waits for a number of workers.
	gather(ctx context.Context, j *job, workers int) error

	// sum returns all shards' answer to a round, which is valid
	// until the next call. It tells staffed how many workers there are.
	sum(ctx context.Context, round *wire.Round, staffed func(workers int)) (*nn.Sum, error)

	// close takes the run's outcome.
	close(outcome error)
}

func (r *run) checkpoint() rundir.Checkpoint {
	return rundir.Checkpoint{State: r.course.State, Timing: r.timing}
}

// train is the step loop.
func (r *run) train(ctx context.Context, workers crew) (err error) {
	step, steps := r.course.Progress()
	p, err := startProgress(r.dir, r.log, &r.board, step, steps)
	if err != nil {
		return err
	}
	saver := newSaver(r.dir, r.Members, r.options.CheckpointEvery)
	staffed, began := p.staffed, time.Now()

	for round := r.course.Next(); round != nil && err == nil; round = r.course.Next() {
		var sum *nn.Sum
		if sum, err = workers.sum(ctx, round, staffed); err != nil {
			break
		}
		waited, validating := time.Since(began), round.Kind == wire.Validate
		var report course.Report
		if report, err = r.course.Apply(sum); err != nil {
			break
		}
		now, t := time.Now(), &r.timing
		if !validating { // weighing a validation is no part of any step
			waited = now.Sub(began)
		}
		t.TrainSeconds, t.LongestStepSeconds, began = t.TrainSeconds+now.Sub(began).Seconds(), max(t.LongestStepSeconds, waited.Seconds()), now
		step, steps = r.course.Progress()
		if err = p.advance(step, steps, report, r.course.Blend != nil); err == nil {
			err = saver.offer(r.checkpoint(), now)
		}
		if saver.writing != nil { // so that a resume finds the curves up to its checkpoint
			p.hurry()
		}
	}

	if failed := errors.Join(p.stop(), saver.wait()); err == nil {
		err = failed
	}
	if errors.Is(err, nn.ErrDiverged) {
		return err
	}
	// The state changes only between rounds, so it is sound however the loop ended.
	if failed := r.dir.Save(r.Members, r.checkpoint()); failed != nil {
		return fmt.Errorf("%w\nThe earlier checkpoints are unharmed: mend this, and the same command resumes from them", failed)
	} else if err != nil {
		return fmt.Errorf("%w\nStep %d of %d is saved, and the same command resumes from it", err, step, steps)
	}
	return nil
}
