package coordinator

import (
	"testing"

	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// Only a round of size 1 times the workers, and untimed workers are never balanced or called late.
func TestAWholeRoundIsOrdinaryThoughItSpansEpochs(t *testing.T) {
	for _, c := range []struct {
		replicas, syncEvery, step, steps int
		want                             float64
	}{{2, 10, 0, 10, 1}, {2, 10, 10, 10, 1}, {2, 10, 20, 5, 0.5}, {0, 1, 0, 1, 1}, {0, 1, 2, 1, 0.5}} {
		run := &wire.Run{Plan: shard.Plan{Rows: 250, Batch: 100}, Replicas: c.replicas}
		round := &wire.Round{Kind: wire.Train, States: []*nn.State{{Step: c.step}}, Rates: [][]float64{make([]float64, c.steps)}}
		if got := roundSize(run, round, c.syncEvery); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
