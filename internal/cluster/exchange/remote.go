package exchange

import (
	"context"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// remote is a group of other processes. The schedule assigns units, and unit u has the shards u, u+units and so on.
type remote struct {
	*group.Group
	job           *Job
	cpu           *nn.CPU
	units, stride int
	wrap          func(group.Round) group.Round // lets an exchange add to every round
	timings       timings

	// These are of the round in progress.
	task     sumTask
	attempt  int                    // whose answers have been counted
	answered map[*group.Worker]bool // in that attempt
	total    nn.Sum
	logits   []float32
}

func newRemote(job *Job, cpu *nn.CPU, c *group.Cluster, workers []*group.Worker) *remote {
	r := &remote{job: job, cpu: cpu, units: job.Plan.Shards, stride: 1, answered: map[*group.Worker]bool{}, wrap: func(r group.Round) group.Round { return r }}
	if l := job.LocalSGD; l != nil {
		r.units, r.stride = l.Replicas, l.Stride
	}
	r.Group = c.NewGroup(workers, group.Work{Units: r.units, Rows: job.Plan.Seen(r.stride)})
	return r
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

func (r *remote) sum(ctx context.Context, task sumTask) (*nn.Sum, int, error) {
	r.task = task
	steps, size := task.cost()
	err := r.run(ctx, steps, size, placement.Step, r)
	return &r.total, len(r.answered), err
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
	if w.Sum.Peaks = result.GetPeaks(); r.counts(w, result) {
		r.total, w.Sum = w.Sum, r.total
	} else {
		r.cpu.Add(&r.total, &w.Sum)
	}
}

// counts notes the time behind an answer that counts, and reports whether it is the first of its attempt.
func (r *remote) counts(w *group.Worker, result *pb.Result) (first bool) {
	attempt, _ := r.Schedule.Attempt()
	first, r.attempt = attempt != r.attempt, attempt
	if first {
		r.timings.begin()
		clear(r.answered)
	}
	r.answered[w] = true
	r.timings.computed(time.Duration(result.GetComputeNanoseconds()))
	return first
}
