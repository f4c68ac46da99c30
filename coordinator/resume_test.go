package coordinator

import (
	"bytes"
	"context"
	"errors"
	"os"
	"testing"

	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/nn"
)

// A stoppingCrew takes one step and is then interrupted.
type stoppingCrew struct {
	local
	step int
}

var errStopped = errors.New("stopped")

func (c *stoppingCrew) sum(ctx context.Context, state *nn.State, staffed func(int)) (*nn.Sum, error) {
	if state.Step != c.step {
		return nil, errStopped
	}
	return c.local.sum(ctx, state, staffed)
}

// Three epochs of four steps, the last of each short, so the stops fall before, on and after each epoch's edge.
func TestResumingAfterEveryStepGivesTheSameBytes(t *testing.T) {
	o, j, cpu := prepared(t, "--hidden", "8", "--epochs", "3", "--batch", "1100")
	want := start(t, o, j, cpu, &local{cpu: cpu, log: quiet})()

	dir, err := rundir.Open(t.TempDir(), j.identity, false)
	check(t, err)
	defer dir.Close()
	for step := range j.steps {
		r := &run{job: j, options: o, dir: dir, cpu: cpu, log: quiet}
		err = r.carryOut(t.Context(), &stoppingCrew{local{cpu: cpu, log: quiet}, step})
		if r.Step != step+1 || errors.Is(err, errStopped) != (r.Step < j.steps) {
			t.Fatalf("resuming after step %d led to step %d: %v", step, r.Step, err)
		}
	}
	check(t, err)
	got, err := os.ReadFile(dir.File(rundir.Model))
	if check(t, err); j.steps != 12 || !bytes.Equal(got, want) {
		t.Errorf("after %d steps, the model differs from an undisturbed run's", j.steps)
	}
}
