package coordinator

import (
	"errors"
	"reflect"
	"testing"

	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/fit"
)

// Each epoch's last step is short, so the stops fall before, on and after each epoch's edge, each validation and the start of the refit.
func TestResumingAfterEveryStepGivesTheSameWeights(t *testing.T) {
	r, x := prepared(t, Options{Params: map[string]any{"hidden": 8, "members": 2, "epochs": 4, "batch": 1100}}, nil)
	want := r.newTraining(x)
	check(t, want.Run(t.Context(), ignore))

	dir, err := rundir.Open(t.TempDir(), r.job.Identity, false)
	check(t, err)
	defer dir.Close()
	check(t, dir.Begin())
	stop, steps, validations := errors.New("stopped"), 0, 0
	var got *ensemble.Training
	for err = stop; errors.Is(err, stop) && steps < 100; {
		got = r.newTraining(r.stepByStep())
		saved, failed := dir.Latest(r.job.Members, rundir.Checkpoint{State: got.State, Inputs: r.job.Inputs}, func(_ string, why error) { t.Error(why) })
		check(t, failed)
		got.State = saved.State
		err = got.Run(t.Context(), func(reports []fit.Report) error {
			if len(reports) > 0 && reports[0].Validation > 0 {
				validations++
			} else {
				steps++
			}
			return stop
		})
		saved.Step = got.Step()
		check(t, dir.Save(r.job.Members, saved))
	}
	if check(t, err); steps < 32 || validations != 3 || !reflect.DeepEqual(got.Networks(), want.Networks()) {
		t.Errorf("after %d steps and %d validations, the networks differ from an undisturbed run's", steps, validations)
	}
}
