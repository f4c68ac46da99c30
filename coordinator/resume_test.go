package coordinator

import (
	"bytes"
	"context"
	"errors"
	"os"
	"testing"

	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// A stoppingCrew answers one round and is then interrupted.
type stoppingCrew struct {
	local
	kinds    map[wire.Kind]int
	answered bool
}

var errStopped = errors.New("stopped")

func (c *stoppingCrew) sum(ctx context.Context, round *wire.Round, staffed func(int)) (*nn.Sum, error) {
	if c.answered {
		return nil, errStopped
	}
	c.answered = true
	c.kinds[round.Kind]++
	return c.local.sum(ctx, round, staffed)
}

// Each epoch's last step is short, so the stops fall before, on and after each epoch's edge, each validation and the blend.
func TestResumingAfterEveryRoundGivesTheSameBytes(t *testing.T) {
	o, j, cpu := prepared(t, "--hidden", "8", "--members", "2", "--epochs", "4", "--batch", "1100")
	want := start(t, o, j, cpu, &local{cpu: cpu, log: quiet})()

	dir, err := rundir.Open(t.TempDir(), j.identity, false)
	check(t, err)
	defer dir.Close()
	kinds := map[wire.Kind]int{}
	for rounds := 0; rounds == 0 || errors.Is(err, errStopped) && rounds < 100; rounds++ {
		r := &run{job: j, options: o, dir: dir, cpu: cpu, log: quiet}
		err = r.carryOut(t.Context(), &stoppingCrew{local: local{cpu: cpu, log: quiet}, kinds: kinds})
	}
	check(t, err)
	got, err := os.ReadFile(dir.File(rundir.Model))
	if check(t, err); kinds[wire.Train] < 16 || kinds[wire.Validate] != 3 || kinds[wire.Refit] < 16 || !bytes.Equal(got, want) {
		t.Errorf("after the rounds %v, the model differs from an undisturbed run's", kinds)
	}
}
