package worker

import (
	"context"
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

func TestANewShardIsUsedBeforeItHasAllCome(t *testing.T) {
	net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{10, 5, 1}, Hidden: nn.Tanh, Output: nn.Linear})
	run := &wire.Run{Members: []nn.Member{{Network: net, Objective: nn.Objective{Loss: nn.SquaredError, Dropout: 0.3}}}, Plan: shard.NewPlan(19_000, 1000, 128, 1), Layout: nn.Layout{Numbers: 10}}
	r, all := rand.New(rand.NewPCG(1, 1)), &nn.Examples{Layout: nn.Layout{Numbers: 10}, Cells: make([]float32, 10_000*11)}
	for i := range all.Cells {
		all.Cells[i] = r.Float32()
	}
	cpu, _ := nn.NewCPU(1, "")
	defer cpu.Close()
	holder, _ := NewComputer(run, cpu)
	holder.Hold(1, all)

	var slices atomic.Int32
	slow := make(chan struct{})
	fetch := func(_ context.Context, _ int, rows []int32) (*nn.Examples, error) {
		if rows == nil {
			<-slow
			return all, nil
		}
		slices.Add(1)
		some := &nn.Examples{Layout: nn.Layout{Numbers: 10}}
		for _, row := range rows {
			some.Cells = append(some.Cells, all.Row(int(row))...)
		}
		return some, nil
	}
	newcomer, _ := NewComputer(run, cpu)
	state := net.NewState(net.Initialize(nn.Init{Weights: nn.FanIn, Scale: 1}, 1), nn.Rule{})
	state.Scales = nn.Scales{20, 20, 20, 20, 20}
	for ; state.Step < 6; state.Step++ {
		if state.Step == 3 {
			close(slow)
			for newcomer.held[1].downloading.Load() {
				time.Sleep(time.Millisecond)
			}
		}
		round := &wire.Round{Kind: []wire.Kind{wire.Train, wire.Validate, wire.Refit}[state.Step%3], Members: []int{0}, States: []*nn.State{state}}
		sums := [2]*nn.Sum{run.NewSum(), run.NewSum()}
		for i, c := range []*Computer{holder, newcomer} {
			if err := c.Gather(t.Context(), round, []int{1}, fetch); err != nil {
				t.Fatal(err)
			}
			c.Compute(t.Context(), sums[i], round, nil)
		}
		if !reflect.DeepEqual(sums[0], sums[1]) || reflect.DeepEqual(sums[0].Values, make([]int32, len(sums[0].Values))) {
			t.Errorf("step %d: the newcomer's sum differs, or is empty", state.Step)
		}
	}
	if slices.Load() != 3 {
		t.Errorf("fetched %d slices, want one for each of the 3 steps before the shard came", slices.Load())
	}
}
