package exchange

import (
	"context"
	"slices"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// logits is the task of running some members over the validation rows, which every exchange does in the same way.
// Its answer is each member's logits in turn, for the validation rows of each shard in turn.
type logits struct {
	job     *Job
	members []int
	weights [][]float32
}

// span returns the part of one member's logits over all shards that a shard has.
func (l *logits) span(shard int) (from, to int) {
	rows, before := l.job.Plan.Validating(shard)
	outputs := l.job.Members[0].Outputs()
	return before * outputs, (before + len(rows)) * outputs
}

// length counts those of the answer for some shards.
func (l *logits) length(shards []int) (length int) {
	for _, shard := range shards {
		from, to := l.span(shard)
		length += (to - from) * len(l.members)
	}
	return length
}

func (l *logits) load(ctx context.Context, c *computer, shards []int, fetch Fetch) error {
	return c.load(ctx, shards, fetch, func(shard int) []int32 {
		rows, _ := l.job.Plan.Validating(shard)
		return rows
	})
}

// compute returns the answer for the loaded shards, which is valid until the next.
func (l *logits) compute(c *computer, shards []int) []float32 {
	c.logits = slices.Grow(c.logits[:0], l.length(shards))[:l.length(shards)]
	c.ensemble.Each(l.members, func(i int, t *nn.Trainer) {
		out := c.logits[i*len(c.logits)/len(l.members):]
		for _, s := range c.slices {
			t.Engine().Logits(out, l.weights[i], s.examples, s.rows)
			out = out[len(s.rows)*t.Outputs():]
		}
	})
	return c.logits
}

// byMember cuts the answer for all shards.
func (l *logits) byMember(all []float32) [][]float32 {
	return slices.Collect(slices.Chunk(all, len(all)/len(l.members)))
}

func (p *inProcess) Logits(ctx context.Context, members []int, weights [][]float32) ([][]float32, error) {
	l := &logits{p.job, members, weights}
	if err := l.load(ctx, p.computer, p.all, p.fetch); err != nil {
		return nil, err
	}
	return l.byMember(l.compute(p.computer, p.all)), nil
}

func (r *remote) Logits(ctx context.Context, members []int, weights [][]float32) ([][]float32, error) {
	round := &logitsRound{r, logits{r.job, members, weights}}
	length := r.job.Plan.Validation * r.job.Members[0].Outputs() * len(members)
	r.logits = slices.Grow(r.logits[:0], length)[:length]
	return round.byMember(r.logits), r.run(ctx, 0, float64(r.job.Plan.Validation)/float64(r.job.Plan.Seen(r.stride)), placement.Validate, round)
}

type logitsRound struct {
	remote *remote
	logits
}

func (r *logitsRound) Request(w *group.Worker, a placement.Assignment) group.Request {
	shards := r.remote.shards(a)
	task := &pb.Task{Kind: &pb.Task_Logits{Logits: &pb.Logits{}}, Shards: Convert[uint32](shards), Members: Convert[uint32](r.members)}
	return group.Request{Task: task, Vectors: r.weights, Reply: spool.Bytes(w.Floats(r.length(shards)))}
}

func (r *logitsRound) Take(w *group.Worker, a placement.Assignment, result *pb.Result) {
	r.remote.counts(w, result)
	shards := r.remote.shards(a)
	reply := w.Floats(r.length(shards))
	for _, member := range r.byMember(r.remote.logits) {
		for _, shard := range shards {
			from, to := r.span(shard)
			reply = reply[copy(member[from:to], reply):]
		}
	}
}

func (w *Worker) answerLogits(ctx context.Context, task *pb.Task) (err error) {
	if !w.job.accepts(task) {
		return errTask
	}
	l, shards := &logits{job: w.job, members: Convert[int](task.GetMembers())}, Convert[int](task.GetShards())
	if l.weights, err = w.weights(l.members); err == nil {
		err = l.load(ctx, w.computer, shards, w.link.Fetch)
	}
	if err != nil {
		return err
	}
	result := w.timed(task, func() { l.compute(w.computer, shards) })
	return w.answer(spool.Bytes(w.logits), result)
}
