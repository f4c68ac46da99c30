package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/dispatch"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// A monitor gives a training what it lacks by design: a clock, checkpoints and a record of its progress.
type monitor struct {
	*run
	trainer  dispatch.Trainer
	training *ensemble.Training
	timing   rundir.Timing

	observed, shown time.Time // when the time was last counted, and the fits last posted
	diverged        []bool    // by member: that has been said
}

func (m *monitor) checkpoint() rundir.Checkpoint {
	return rundir.Checkpoint{State: m.training.State, Step: m.training.Step(), Timing: m.timing, Inputs: m.job.Inputs}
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
		workers, err = 1, m.board.Resume(m.dir.File(rundir.Progress))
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
	saver := m.dir.NewSaver(m.job.Members, m.CheckpointEvery)
	if m.cluster != nil {
		m.cluster.Count(recorder.SetWorkers)
	}
	for _, member := range m.training.Members {
		m.diverged = append(m.diverged, member.Diverged)
	}
	if m.timing.StepsByWorkers == nil {
		m.timing.StepsByWorkers = map[int]int{}
	}
	m.board.Enter(progress.Training)
	m.observed = time.Now()
	err = m.training.Run(ctx, func(reports []fit.Report) error { return m.observe(ctx, reports, recorder, saver) })

	_ = m.trainer.Sync(ctx) // the training's error is the one to tell
	if m.showFits(); m.cluster != nil {
		m.cluster.Count(nil)
	}
	if !errors.Is(err, nn.ErrDiverged) {
		step, steps = m.training.Progress()
		_ = recorder.Advance(step, steps, nil, 0, false) // Stop returns its error
	}
	if err = cmp.Or(err, errors.Join(recorder.Stop(), saver.Wait())); errors.Is(err, nn.ErrDiverged) {
		return err
	}
	if failed := m.dir.Save(m.job.Members, m.checkpoint()); failed != nil {
		return fmt.Errorf("%w\nThe earlier checkpoints are unharmed: fix this, and the same command resumes from them", failed)
	} else if err != nil {
		return fmt.Errorf("%w\nStep %d of %d is saved, and the same command resumes from it", err, step, steps)
	}
	return nil
}

// showEvery is the time between posts of the fits, unless they have moved or have new snapshots.
const showEvery = 100 * time.Millisecond

// observe follows the steps and validations. The state does not change meanwhile, so it is sound to save.
func (m *monitor) observe(ctx context.Context, reports []fit.Report, recorder *progress.Recorder, saver *rundir.Saver) error {
	now := time.Now()
	m.timing.TrainSeconds, m.observed = m.timing.TrainSeconds+now.Sub(m.observed).Seconds(), now
	m.timing.LongestStepSeconds = max(m.timing.LongestStepSeconds, m.trainer.LongestStep().Seconds())
	for _, r := range reports {
		if r.Steps > 0 {
			m.timing.StepsByWorkers[r.Workers] += r.Steps
		}
	}
	if m.sayDiverged() {
		return nil // which is no progress, though no step is left
	}
	if len(reports) == 0 || now.Sub(m.shown) > showEvery {
		m.shown = now
		m.showFits()
	}
	step, steps := m.training.Progress()
	if len(reports) == 1 && reports[0].Member == ensemble.All && m.training.Weights != nil && step < steps {
		m.log.Printf("Every network has stopped. Those that the ensemble keeps are now refitted, on the validation rows too.")
	}
	if err := cmp.Or(recorder.Advance(step, steps, reports, m.training.Searched, m.training.Weights != nil), saver.Check()); err != nil || !saver.Due(now) {
		return err
	}
	err := m.trainer.Sync(ctx)
	saver.Start(m.checkpoint())
	recorder.Hurry() // so that a resume finds the curves up to its checkpoint
	return err
}

func (m *monitor) showFits() {
	var fits []progress.Fit
	for _, f := range m.training.Fits() {
		shown := dispatch.Show(m.trainer.Place(f.Member))
		if f.Step >= f.End() {
			shown = progress.Fit{State: progress.Ended, Workers: []int{}}
		}
		shown.Network, shown.Step, shown.Steps = f.Member+1, min(f.Step+f.Ahead, f.End()), f.End()
		if f.Steps == 0 { // it has no refit, so its search is shown
			shown.Step, shown.Steps = f.Step, f.Step
		}
		fits = append(fits, shown)
	}
	m.board.SetFits(fits)
}
