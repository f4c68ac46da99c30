package exchange

import (
	"context"
	"slices"
	"sync"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// localSGD is --sync-every. Each replica takes its share of every batch for a stride of steps by itself, and
// the coordinator then averages how far their weights moved. Shard s belongs to replica s mod their number.
type localSGD struct {
	*averaging // for its workers and its room
	task       localSteps
	outer      nn.Outer
}

// LocalSGD is the settings of a job that has replicas.
type LocalSGD struct {
	Stride, Replicas int
	Outer            nn.Outer
}

func (l *localSGD) Stride() int { return l.task.stride }

func (l *localSGD) Step(ctx context.Context, fits []*fit.Fit) ([]fit.Outcome, error) {
	task := &l.task
	task.set(l.job, fits)
	task.rates = make([][]float64, len(fits))
	for i, f := range fits {
		for step := f.Step; step < min(f.Step+task.stride, f.Steps); step++ {
			task.rates[i] = append(task.rates[i], f.Rate(step, f.Steps))
		}
	}
	total, workers, err := l.sum(ctx, task)
	if err != nil {
		return nil, err
	}
	l.parts, l.outer.Round = l.job.divide(l.parts[:0], total, task.members, (*nn.Network).SumSize), task.step()/task.stride
	l.ensemble.Each(task.members, func(i int, t *nn.Trainer) {
		loss, applied, err := t.OuterStep(fits[i].State, &l.parts[i], task.replicas, l.outer)
		if l.outcomes[i] = (fit.Outcome{Loss: loss, Workers: workers, Applied: applied, Diverged: err != nil}); applied {
			fits[i].Step += len(task.rates[i])
		}
	})
	return l.outcomes[:len(fits)], nil
}

// localSteps is the task of taking whole replicas through some steps, and summing how far their weights fell.
type localSteps struct {
	gradient         // the first of the steps
	replicas, stride int
	rates            [][]float64 // for each member, at each step that it takes
}

func (l *localSteps) steps() int {
	return len(slices.MaxFunc(l.rates, func(a, b []float64) int { return len(a) - len(b) }))
}

// cost goes by the steps and not the rows, since any stride may take in the short last batch of some epoch.
func (l *localSteps) cost() (steps int, size float64) {
	return l.steps(), float64(l.steps()) / float64(l.stride)
}

func (l *localSteps) message() *pb.Task {
	m := &pb.LocalSteps{First: l.encode(), Replicas: uint32(l.replicas)}
	for _, rates := range l.rates {
		m.Rates = append(m.Rates, &pb.Rates{Rates: rates})
	}
	return &pb.Task{Kind: &pb.Task_LocalSteps{LocalSteps: m}}
}

func (w *Worker) answerLocalSteps(ctx context.Context, task *pb.Task) error {
	m := task.GetLocalSteps()
	first, err := w.job.decodeGradient(task, m.GetFirst())
	if err != nil || m.GetReplicas() == 0 || len(m.GetRates()) != len(first.members) {
		return errTask
	}
	l := &localSteps{gradient: *first, replicas: int(m.GetReplicas())}
	for _, rates := range m.GetRates() {
		l.rates = append(l.rates, rates.GetRates())
	}
	return w.answerSum(ctx, task, l)
}

func (*localSteps) load(ctx context.Context, c *computer, shards []int, fetch Fetch) error {
	return c.load(ctx, shards, fetch, nil)
}

func (l *localSteps) compute(ctx context.Context, c *computer, sum *nn.Sum, early func([]int32)) {
	c.parts = c.job.divide(c.parts[:0], sum, l.members, (*nn.Network).SumSize)
	clear(sum.Values)
	clear(sum.Peaks)
	replicas, rows := map[int][]slice{}, map[int][][]int32{} // sums of integers can be taken in any order
	for _, s := range c.slices {
		replicas[s.shard%l.replicas], rows[s.shard] = append(replicas[s.shard%l.replicas], s), c.cursor(s.shard, l.plan).Slices(l.step(), l.steps())
	}
	var telling sync.Mutex
	told, finished := 0, make([]bool, len(l.members))
	c.ensemble.Each(l.members, func(i int, t *nn.Trainer) {
		var blocks []nn.Block
		for _, replica := range replicas {
			t.LocalSteps(&c.parts[i], l.states[i], l.rates[i], func(step int) ([]nn.Block, bool) {
				blocks = blocks[:0]
				for _, s := range replica {
					blocks = shard.AppendBlocks(blocks, s.shard, s.examples, rows[s.shard][step-l.step()])
				}
				return blocks, ctx.Err() == nil
			})
		}
		telling.Lock()
		defer telling.Unlock()
		finished[i] = true
		for ; early != nil && told+1 < len(finished) && finished[told]; told++ {
			early(c.parts[told].Values)
		}
	})
}
