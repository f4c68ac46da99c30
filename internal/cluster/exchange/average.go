package exchange

import (
	"context"
	"runtime"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// averaging is data-parallel training through the coordinator: it sends the weights out, and gets each worker's summed gradient back.
type averaging struct {
	workers
	job      *Job
	ensemble *nn.Ensemble

	// These are of the step in progress.
	gradient gradient
	parts    []nn.Sum
	outcomes []fit.Outcome
}

func newAveraging(job *Job, ensemble *nn.Ensemble, w workers) *averaging {
	return &averaging{workers: w, job: job, ensemble: ensemble, outcomes: make([]fit.Outcome, len(job.Members))}
}

func (*averaging) Begin([]*fit.Fit)           {}
func (*averaging) Stride() int                { return 1 }
func (*averaging) Sync(context.Context) error { return nil }

func (a *averaging) Step(ctx context.Context, fits []*fit.Fit) ([]fit.Outcome, error) {
	a.gradient.set(a.job, fits)
	total, workers, err := a.sum(ctx, &a.gradient)
	if err != nil {
		return nil, err
	}
	return a.update(fits, total, workers), nil
}

// update is where gradients are averaged: each optimizer divides the total over all shards by the step's rows.
func (a *averaging) update(fits []*fit.Fit, total *nn.Sum, workers int) []fit.Outcome {
	a.parts = a.job.divide(a.parts[:0], total, a.gradient.members, (*nn.Network).SumSize)
	rows, blocks := a.gradient.size()
	a.ensemble.Each(a.gradient.members, func(i int, t *nn.Trainer) {
		f := fits[i]
		loss, applied, err := t.Optimizer().Apply(f.State, &a.parts[i], rows, blocks, f.Rate(f.Step, f.Steps))
		a.outcomes[i] = fit.Outcome{Loss: loss, Workers: workers, Applied: applied, Diverged: err != nil}
	})
	return a.outcomes[:len(fits)]
}

// A gradient is the task of summing some members' gradients over the rows of one step.
type gradient struct {
	members []int
	states  []*nn.State // of those members, all at one step; workers need no moments or average
	plan    shard.Plan
	refit   bool // the plan is the job's with its validation rows too
}

func (g *gradient) set(job *Job, fits []*fit.Fit) {
	g.members, g.states, g.plan, g.refit = g.members[:0], g.states[:0], fits[0].Plan, fits[0].Plan != job.Plan
	for _, f := range fits {
		g.members, g.states = append(g.members, f.Member), append(g.states, f.State)
	}
}

func (g *gradient) start() *gradient         { return g }
func (g *gradient) step() int                { return g.states[0].Step }
func (g *gradient) size() (rows, blocks int) { return g.plan.Size(g.step()) }

func (g *gradient) cost() (steps int, size float64) {
	rows, _ := g.size()
	return 1, float64(rows) / float64(g.plan.Batch)
}

func (g *gradient) encode() *pb.Gradient {
	m := &pb.Gradient{Step: uint64(g.step()), Refit: g.refit}
	for _, state := range g.states {
		m.Scales = append(m.Scales, state.Scales...)
	}
	return m
}

func (g *gradient) message() *pb.Task { return &pb.Task{Kind: &pb.Task_Gradient{Gradient: g.encode()}} }

// decodeGradient checks and undoes encode. The states have no weights yet.
func (j *Job) decodeGradient(task *pb.Task, m *pb.Gradient) (*gradient, error) {
	g, scales, step := &gradient{members: Convert[int](task.GetMembers()), plan: j.plan(m.GetRefit()), refit: m.GetRefit()}, m.GetScales(), int(m.GetStep())
	if !j.accepts(task) || step < 0 {
		return nil, errTask
	}
	for _, member := range g.members {
		n := j.Members[member].Quantities()
		if len(scales) < n {
			return nil, errTask
		}
		g.states, scales = append(g.states, &nn.State{Step: step, Scales: scales[:n]}), scales[n:]
	}
	return g, nil
}

func (g *gradient) load(ctx context.Context, c *computer, shards []int, fetch Fetch) error {
	return c.load(ctx, shards, fetch, func(shard int) []int32 { return c.cursor(shard, g.plan).Slice(g.step()) })
}

func (g *gradient) compute(_ context.Context, c *computer, sum *nn.Sum, _ func([]int32)) {
	g.stream(c, sum, nil)
}

// stream runs backpropagation over the loaded rows. It tells ready, unless that is nil, as [nn.Engine.Stream] does.
func (g *gradient) stream(c *computer, sum *nn.Sum, ready func(from, to int)) {
	c.parts, c.blocks = c.job.divide(c.parts[:0], sum, g.members, (*nn.Network).SumSize), c.blocks[:0]
	for _, s := range c.slices {
		c.blocks = shard.AppendBlocks(c.blocks, s.shard, s.examples, s.rows)
	}
	c.ensemble.Each(g.members, func(i int, t *nn.Trainer) {
		tell := ready
		if start := cap(sum.Values) - cap(c.parts[i].Values); ready != nil {
			tell = func(from, to int) { ready(start+from, start+to) }
		}
		t.Engine().Stream(&c.parts[i], g.states[i], c.blocks, tell)
	})
}

func (w *Worker) answerGradient(ctx context.Context, task *pb.Task) error {
	g, err := w.job.decodeGradient(task, task.GetGradient())
	if err == nil {
		err = w.answerSum(ctx, task, g)
	}
	if err == nil {
		runtime.Gosched() // gRPC's writer goes first
		w.prefetch(g.step() + 1)
	}
	return err
}
