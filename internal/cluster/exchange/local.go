package exchange

import (
	"cmp"
	"context"
	"slices"

	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// Local is what the threads of a process need to compute for a job.
type Local struct {
	job       *Job
	shards    *Shards
	kernels   string
	fetch     Fetch // nil if every shard is held
	benchmark bool  // as in a FitTask
}

// NewLocal is for the process that has all the shards.
func NewLocal(job *Job, examples []*nn.Examples, kernels string) *Local {
	l := &Local{job: job, shards: NewShards(job, nil), kernels: kernels}
	for shard, h := range l.shards.use(nil, count(len(examples))) {
		h.examples.Store(examples[shard])
	}
	return l
}

// Exchange returns one that computes on a CPU of this process.
func (l *Local) Exchange(cpu *nn.CPU) fit.Exchange {
	p := l.on(cpu)
	return l.job.exchange(p.ensemble, p)
}

// Logits is that of a [fit.Exchange], on a CPU of this process. Inference is in fp32, so any CPU will do.
func (l *Local) Logits(ctx context.Context, cpu *nn.CPU, members []int, weights [][]float32) ([][]float32, error) {
	job := *l.job
	job.Members = slices.Clone(job.Members)
	for i := range job.Members {
		job.Members[i].Objective.Precision = nn.FP32
	}
	return (&Local{job: &job, shards: l.shards, kernels: l.kernels}).Exchange(cpu).Logits(ctx, members, weights)
}

// inProcess is one worker, in this process, that computes every shard.
type inProcess struct {
	*computer
	all   []int
	fetch Fetch
	total nn.Sum
}

func (l *Local) on(cpu *nn.CPU) *inProcess {
	p := &inProcess{computer: newComputer(l.job, l.shards, cpu), all: count(l.job.Plan.Shards), fetch: l.fetch}
	p.benchmark = l.benchmark
	return p
}

func (p *inProcess) sum(ctx context.Context, task sumTask) (*nn.Sum, int, error) {
	if members := task.start().members; p.total.Values == nil { // they are the same for all its tasks
		p.total = *p.job.newSum(members)
	}
	if err := cmp.Or(context.Cause(ctx), task.load(ctx, p.computer, p.all, p.fetch)); err != nil {
		return nil, 0, err
	}
	task.compute(ctx, p.computer, &p.total, nil)
	return &p.total, 1, context.Cause(ctx)
}

// count lists the numbers below n.
func count(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
