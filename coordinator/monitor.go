package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// A monitor gives a training what it lacks by design: a clock, checkpoints and a record of its progress.
type monitor struct {
	*run
	fit.Exchange
	training *ensemble.Training
	timing   rundir.Timing

	// A round lasts from the end of the last. For the longest step, a validation's ends when its logits have come.
	began, answered time.Time
}

func (m *monitor) Logits(ctx context.Context, members []int, weights [][]float32) ([][]float32, error) {
	defer func() { m.answered = time.Now() }()
	return m.Exchange.Logits(ctx, members, weights)
}

func (m *monitor) checkpoint() rundir.Checkpoint {
	return rundir.Checkpoint{State: m.training.State, Timing: m.timing, Inputs: m.job.Inputs}
}

// resume takes up the latest checkpoint, if there is one, and returns the workers to wait for.
func (m *monitor) resume() (workers int, err error) {
	if m.dir.Replacing() {
		m.log.Printf("The run that is there stays until this one is complete.")
	}
	saved, err := m.dir.Latest(m.job.Members, m.checkpoint(), func(path string, why error) {
		m.log.Printf("Skipping the checkpoint %s: %v.", path, why)
	})
	workers, resumed := m.Workers, saved.State != m.training.State
	m.training.State, m.timing = saved.State, saved.Timing
	step, steps := m.training.Progress()
	if resumed {
		m.log.Printf("Resuming after step %d of %d.", step, steps)
		workers, err = 1, m.board.Resume(m.dir.File(rundir.Progress), step)
		if m.training.Done() {
			workers = 0
		}
	}
	m.board.Reach(step)
	m.board.Post(progress.Pace{Step: step, Steps: steps})
	return workers, err
}

// follow runs the training, and saves a last checkpoint however that ends, unless it diverges.
func (m *monitor) follow(ctx context.Context, workers int) error {
	file, err := m.dir.AppendLines(rundir.Progress)
	if err != nil {
		return err
	}
	step, steps := m.training.Progress()
	recorder := progress.Record(file, m.log, &m.board, step, steps, workers)
	saver := m.dir.NewSaver(m.job.Members, cmp.Or(m.CheckpointEvery, DefaultCheckpointEvery))
	if m.group != nil {
		m.group.Counted = recorder.SetWorkers
	}
	m.board.Enter(progress.Training)
	m.began = time.Now()
	err = m.training.Run(ctx, func(report fit.Report) error { return m.observe(ctx, report, recorder, saver) })

	_ = m.Sync(ctx) // the training's error is the one to tell
	if err = cmp.Or(err, errors.Join(recorder.Stop(), saver.Wait())); errors.Is(err, nn.ErrDiverged) {
		return err
	}
	step, steps = m.training.Progress()
	if failed := m.dir.Save(m.job.Members, m.checkpoint()); failed != nil {
		return fmt.Errorf("%w\nThe earlier checkpoints are unharmed: fix this, and the same command resumes from them", failed)
	} else if err != nil {
		return fmt.Errorf("%w\nStep %d of %d is saved, and the same command resumes from it", err, step, steps)
	}
	return nil
}

// observe follows each step and validation. The state changes only between them, so it is sound to save.
func (m *monitor) observe(ctx context.Context, report fit.Report, recorder *progress.Recorder, saver *rundir.Saver) error {
	now := time.Now()
	if m.answered.Before(m.began) {
		m.answered = now
	}
	m.timing.TrainSeconds += now.Sub(m.began).Seconds()
	m.timing.LongestStepSeconds, m.began, m.answered = max(m.timing.LongestStepSeconds, m.answered.Sub(m.began).Seconds()), now, time.Time{}
	if len(report.Diverged) > 0 {
		noneLeft := m.training.Weights == nil && m.training.Diverged() == len(m.training.Members)
		for _, f := range report.Diverged {
			m.sayDiverged(f, noneLeft)
		}
		if noneLeft {
			return nil // which is no progress, though no step is left
		}
	}
	step, steps := m.training.Progress()
	if err := cmp.Or(recorder.Advance(step, steps, report, m.training.Weights != nil), saver.Check()); err != nil || !saver.Due(now) {
		return err
	}
	err := m.Sync(ctx)
	saver.Start(m.checkpoint())
	recorder.Hurry() // so that a resume finds the curves up to its checkpoint
	return err
}
