package exchange

import (
	"context"
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/nn"
)

func TestANewShardIsUsedBeforeItHasAllCome(t *testing.T) {
	net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{10, 5, 1}, Hidden: nn.Tanh, Output: nn.Linear})
	job := &Job{Members: []nn.Member{{Network: net, Objective: nn.Objective{Loss: nn.SquaredError, Dropout: 0.3}}}, Plan: shard.NewPlan(19_000, 1000, 128, 1), Layout: nn.Layout{Numbers: 10}}
	r, all := rand.New(rand.NewPCG(1, 1)), &nn.Examples{Layout: nn.Layout{Numbers: 10}, Cells: make([]float32, 10_000*11)}
	for i := range all.Cells {
		all.Cells[i] = r.Float32()
	}
	cpu, _ := nn.NewCPU(1, "")
	defer cpu.Close()
	holder := NewLocal(job, []*nn.Examples{nil, all}, "").on(cpu).computer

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
	newcomer := newComputer(job, NewShards(job, nil), cpu)
	state := net.NewState(net.Initialize(nn.Init{Weights: nn.FanIn, Scale: 1}, 1), nn.Rule{})
	state.Scales = nn.Scales{20, 20, 20, 20, 20}
	for ; state.Step < 6; state.Step++ {
		if state.Step == 3 {
			close(slow)
			for newcomer.shards.held[1].downloading.Load() {
				time.Sleep(time.Millisecond)
			}
		}
		var answers [2]any
		for i, c := range []*computer{holder, newcomer} {
			var err error
			if state.Step%3 == 2 {
				l := &logits{job, []int{0}, [][]float32{state.Weights}}
				err, answers[i] = l.load(t.Context(), c, []int{1}, fetch), l.compute(c, []int{1})
			} else {
				g, sum := &gradient{members: []int{0}, states: []*nn.State{state}, plan: []shard.Plan{job.Plan, job.Plan.Whole()}[state.Step%3]}, job.newSum([]int{0})
				err, answers[i] = g.load(t.Context(), c, []int{1}, fetch), sum
				if g.compute(t.Context(), c, sum, nil); reflect.DeepEqual(sum.Values, job.newSum([]int{0}).Values) {
					t.Errorf("step %d: the sum is empty", state.Step)
				}
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(answers[0], answers[1]) {
			t.Errorf("step %d: the newcomer's answer differs", state.Step)
		}
	}
	if slices.Load() != 3 {
		t.Errorf("fetched %d slices, want one for each of the 3 steps before the shard came", slices.Load())
	}
}
