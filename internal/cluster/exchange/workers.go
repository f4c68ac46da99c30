package exchange

import (
	"cmp"
	"context"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// workers are those who compute for an exchange: the threads of this process, or a group of other processes.
type workers interface {
	// sum returns the total of a task over all shards, which is valid until the next call.
	sum(ctx context.Context, task sumTask) (*nn.Sum, error)

	Logits(ctx context.Context, members []int, weights [][]float32) ([][]float32, error)
	Timings() string
}

// A sumTask is one whose answers are integers, so that they add up to the same total in any order.
type sumTask interface {
	// start returns the members, and the step and weights that they start from.
	start() *gradient

	// cost returns its steps, and its size over an ordinary task's.
	cost() (steps int, size float64)

	message() *pb.Task
	load(ctx context.Context, c *Computer, shards []int, fetch Fetch) error

	// compute sets sum to the answer for the loaded rows, which is of no use if ctx has ended. It may
	// give early, unless that is nil, those of the first values that are final long before the rest.
	compute(ctx context.Context, c *Computer, sum *nn.Sum, early func(values []int32))
}

// inProcess is one worker, in this process, that holds every shard from the start.
type inProcess struct {
	*Computer
	shards []int
	total  *nn.Sum
}

func newInProcess(job *Job, shards []*nn.Examples, ensemble *nn.Ensemble) *inProcess {
	p := &inProcess{Computer: newComputer(job, ensemble)}
	for shard, examples := range shards {
		p.holding(shard).examples.Store(examples)
		p.shards = append(p.shards, shard)
	}
	return p
}

func (p *inProcess) sum(ctx context.Context, task sumTask) (*nn.Sum, error) {
	if p.total == nil { // not before the memory has been checked
		p.total = p.job.newSum()
	}
	if err := cmp.Or(context.Cause(ctx), task.load(ctx, p.Computer, p.shards, nil)); err != nil {
		return nil, err
	}
	task.compute(ctx, p.Computer, p.total, nil)
	return p.total, context.Cause(ctx)
}

func (*inProcess) Timings() string { return "" }

// remote is a group of other processes. The schedule assigns units, and unit u has the shards u, u+units and so on.
type remote struct {
	*group.Group
	job           *Job
	cpu           *nn.CPU
	units, stride int
	wrap          func(group.Round) group.Round // lets an exchange add to every round
	timings       timings

	// These are of the round in progress.
	task    sumTask
	attempt int // whose answers have been counted
	total   nn.Sum
	logits  []float32
}

func newRemote(job *Job, shards []*nn.Examples, cpu *nn.CPU, g *group.Group, units, stride int) *remote {
	g.Assign(group.Work{Run: job.Encode, Shards: shards, Units: units, Rows: job.Plan.Seen(stride), Replicas: stride > 1})
	return &remote{Group: g, job: job, cpu: cpu, units: units, stride: stride, wrap: func(r group.Round) group.Round { return r }, timings: timings{job: job, stride: stride}}
}

func (r *remote) shards(a placement.Assignment) (shards []int) {
	for _, unit := range a.Shards {
		for shard := unit; shard < r.job.Plan.Shards; shard += r.units {
			shards = append(shards, shard)
		}
	}
	return shards
}

func (r *remote) run(ctx context.Context, steps int, size float64, need placement.Need, round group.Round) error {
	began := time.Now()
	err := r.Run(ctx, size, need, r.wrap(round))
	if err == nil && !r.Schedule.Lost() {
		r.timings.endRound(time.Since(began), steps)
	}
	return err
}

func (r *remote) sum(ctx context.Context, task sumTask) (*nn.Sum, error) {
	r.task = task
	steps, size := task.cost()
	return &r.total, r.run(ctx, steps, size, placement.Step, r)
}

// Request sends the task's weights with it.
func (r *remote) Request(w *group.Worker, a placement.Assignment) group.Request {
	request := r.requestSum(w, a, r.task.message(), r.task.start().members, (*nn.Network).SumSize)
	for _, state := range r.task.start().states {
		request.Vectors = append(request.Vectors, state.Weights)
	}
	return request
}

// requestSum completes a task, and makes room for an answer of some size for each member.
func (r *remote) requestSum(w *group.Worker, a placement.Assignment, task *pb.Task, members []int, size func(*nn.Network) int) group.Request {
	task.Shards, task.Members = Convert[uint32](r.shards(a)), Convert[uint32](members)
	values, peaks := r.job.lengths(members, size)
	if cap(w.Sum.Values) < values {
		w.Sum.Values = nn.NewVector[int32](values)
	}
	w.Sum.Values = w.Sum.Values[:values]
	return group.Request{Task: task, Reply: spool.Bytes(w.Sum.Values), Peaks: peaks}
}

// Take adds a worker's sum to the total. An attempt's first becomes the total, and the worker gets the old room.
func (r *remote) Take(w *group.Worker, _ placement.Assignment, result *pb.Result) {
	if w.Sum.Peaks = result.GetPeaks(); r.counts(result) {
		r.total, w.Sum = w.Sum, r.total
	} else {
		r.cpu.Add(&r.total, &w.Sum)
	}
}

// counts notes the time behind an answer that counts, and reports whether it is the first of its attempt.
func (r *remote) counts(result *pb.Result) (first bool) {
	attempt, _ := r.Schedule.Attempt()
	first, r.attempt = attempt != r.attempt, attempt
	if first {
		r.timings.begin()
	}
	r.timings.computed(time.Duration(result.GetComputeNanoseconds()))
	return first
}

func (r *remote) Timings() string { return r.timings.String() }
