package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-train/lockstep/internal/console"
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
	// It returns no sum if it has had to take the course back some steps.
	sum(ctx context.Context, round *wire.Round, staffed func(workers int)) (*nn.Sum, error)

	// settle brings the course's vectors up to its step, if workers have been updating them,
	// or else takes it back to theirs. The state is whole afterwards, even on an error.
	settle(ctx context.Context) error

	// close takes the run's outcome.
	close(outcome error)
}

func (r *run) checkpoint() rundir.Checkpoint {
	return rundir.Checkpoint{State: r.course.State, Timing: r.timing, Inputs: r.inputs}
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

	for err == nil {
		round := r.course.Next()
		if round == nil {
			if err = workers.settle(ctx); r.course.Next() == nil {
				break
			}
			continue
		}
		var sum *nn.Sum
		if sum, err = workers.sum(ctx, round, staffed); err != nil || sum == nil {
			continue
		}
		waited, validating := time.Since(began), round.Kind == wire.Validate
		var report course.Report
		if report, err = r.course.Apply(sum); err != nil {
			break
		}
		r.sayDiverged(report.Diverged)
		now, t := time.Now(), &r.timing
		if !validating { // weighing a validation is no part of any step
			waited = now.Sub(began)
		}
		t.TrainSeconds, t.LongestStepSeconds, began = t.TrainSeconds+now.Sub(began).Seconds(), max(t.LongestStepSeconds, waited.Seconds()), now
		step, steps = r.course.Progress()
		if err = p.advance(step, steps, report, r.course.Blend != nil); err == nil {
			err = saver.check()
		}
		if err == nil && saver.wants(now) {
			err = workers.settle(ctx)
			saver.start(r.checkpoint())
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
	_ = workers.settle(ctx) // the loop's error is the one to tell
	step, steps = r.course.Progress()
	if failed := r.dir.Save(r.Members, r.checkpoint()); failed != nil {
		return fmt.Errorf("%w\nThe earlier checkpoints are unharmed: mend this, and the same command resumes from them", failed)
	} else if err != nil {
		return fmt.Errorf("%w\nStep %d of %d is saved, and the same command resumes from it", err, step, steps)
	}
	return nil
}

// sayDiverged tells what becomes of the members that a round has stopped.
func (r *run) sayDiverged(members []int) {
	outcome := "It is left out, and the others go on."
	if r.course.KeptStart {
		outcome = "None is left, so the starting model is kept."
	} else if r.course.Blend != nil {
		outcome = "That was in its refit, so it keeps the weights that validated best."
	}
	for _, m := range members {
		r.log.Printf("Warning: network %d diverged after %s. %s A lower --lr may prevent that.", m+1, console.Count(r.course.Members[m].Step, "step"), outcome)
	}
}
