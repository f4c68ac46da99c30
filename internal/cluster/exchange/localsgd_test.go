package exchange

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/nn"
)

// With a thread for each, the first member here is the last to finish.
func TestAllMembersButTheLastAreGivenEarlyAndInOrder(t *testing.T) {
	job := &Job{Plan: shard.NewPlan(640, 0, 64, 1), Layout: nn.Layout{Numbers: 3}}
	task := &localSteps{gradient: gradient{plan: job.Plan}, replicas: 1}
	for m, width := range []int{400, 4, 9} {
		net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{3, width, 1}, Hidden: nn.Tanh, Output: nn.Linear})
		job.Members = append(job.Members, nn.Member{Network: net, Objective: nn.Objective{Loss: nn.SquaredError}, Rule: nn.Rule{Method: nn.SGD}})
		state := net.NewState(net.Initialize(nn.Init{Weights: nn.FanIn, Scale: 1}, 1), nn.Rule{})
		state.Scales.SuitReplicas(1)
		task.members, task.states, task.rates = append(task.members, m), append(task.states, state), append(task.rates, slices.Repeat([]float64{0.01}, 10))
	}
	r, rows := rand.New(rand.NewPCG(1, 1)), &nn.Examples{Layout: job.Layout, Cells: make([]float32, 640*4)}
	for i := range rows.Cells {
		rows.Cells[i] = r.Float32()
	}
	for _, threads := range []int{1, 3} {
		cpu, _ := nn.NewCPU(threads, "")
		t.Cleanup(cpu.Close)
		c := NewLocal(job, []*nn.Examples{rows}, "").on(cpu).computer
		if err := task.load(t.Context(), c, []int{0}, nil); err != nil {
			t.Fatal(err)
		}
		var given []int32
		sum := job.newSum(task.members)
		task.compute(t.Context(), c, sum, func(values []int32) { given = append(given, values...) })
		if want := sum.Values[:len(sum.Values)-job.Members[2].SumSize()]; !slices.Equal(given, want) || slices.Max(want) == 0 {
			t.Errorf("on %d threads, the %d values given early are not the first %d, or are empty", threads, len(given), len(want))
		}
	}
}
