package worker

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// With a thread for each, the first member here is the last to finish.
func TestAllMembersButTheLastAreGivenEarlyAndInOrder(t *testing.T) {
	run := &wire.Run{Plan: shard.NewPlan(640, 0, 64, 1), Layout: nn.Layout{Numbers: 3}, Replicas: 1}
	round := &wire.Round{Kind: wire.Train}
	for m, width := range []int{400, 4, 9} {
		net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{3, width, 1}, Hidden: nn.Tanh, Output: nn.Linear})
		run.Members = append(run.Members, nn.Member{Network: net, Objective: nn.Objective{Loss: nn.SquaredError}, Rule: nn.Rule{Method: nn.SGD}})
		state := net.NewState(net.Initialize(nn.Init{Weights: nn.FanIn, Scale: 1}, 1), nn.Rule{})
		state.Scales.SuitReplicas(1)
		round.Members, round.States, round.Rates = append(round.Members, m), append(round.States, state), append(round.Rates, slices.Repeat([]float64{0.01}, 10))
	}
	r, rows := rand.New(rand.NewPCG(1, 1)), &nn.Examples{Layout: run.Layout, Cells: make([]float32, 640*4)}
	for i := range rows.Cells {
		rows.Cells[i] = r.Float32()
	}
	for _, threads := range []int{1, 3} {
		cpu, _ := nn.NewCPU(threads, "")
		t.Cleanup(cpu.Close)
		c, _ := NewComputer(run, cpu)
		c.Hold(0, rows)
		if err := c.Gather(t.Context(), round, []int{0}, nil); err != nil {
			t.Fatal(err)
		}
		var given []int32
		sum := run.NewSum()
		c.Compute(t.Context(), sum, round, func(values []int32) { given = append(given, values...) })
		if want := sum.Values[:len(sum.Values)-run.Members[2].SumSize()]; !slices.Equal(given, want) || slices.Max(want) == 0 {
			t.Errorf("on %d threads, the %d values given early are not the first %d, or are empty", threads, len(given), len(want))
		}
	}
}
