package exchange

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/nn"
)

// A computer has the threads and the room to compute one task at a time over a process's shards.
type computer struct {
	job       *Job
	ensemble  *nn.Ensemble
	shards    *Shards
	cursors   []*shard.Cursor // by shard
	waited    time.Duration   // for rows, in all
	benchmark bool            // it gets no large shard in the background

	// These are of the task in progress.
	holdings []*holding
	slices   []slice
	blocks   []nn.Block
	parts    []nn.Sum
	logits   []float32

	touched uint32 // for Examples.Warm
}

// A slice is the rows of a shard that a task takes.
type slice struct {
	shard    int
	holding  *holding
	examples *nn.Examples
	rows     []int32 // nil for the whole shard
}

const (
	// warmCells fit in a core's own cache beside a small network.
	warmCells = 1 << 16

	// fetches hides the round trips when many shards are new at once.
	fetches = 16
)

func newComputer(job *Job, shards *Shards, cpu *nn.CPU) *computer {
	return &computer{job: job, ensemble: nn.NewEnsemble(job.Members, cpu), shards: shards, cursors: make([]*shard.Cursor, job.Plan.Shards)}
}

// cursor returns the one that follows a plan through a shard.
func (c *computer) cursor(index int, plan shard.Plan) *shard.Cursor {
	if c.cursors[index] == nil || c.cursors[index].Plan() != plan {
		c.cursors[index] = plan.Cursor(index)
	}
	return c.cursors[index]
}

// load readies some rows of each shard, or all if rows is nil.
func (c *computer) load(ctx context.Context, shards []int, fetch Fetch, rows func(shard int) []int32) error {
	c.slices, c.holdings = c.slices[:0], c.shards.use(c.holdings[:0], shards)
	lacking := false
	for i, h := range c.holdings {
		s := slice{shard: shards[i], holding: h, examples: h.examples.Load()}
		if rows != nil {
			s.rows = rows(s.shard)
		}
		if len(s.rows) > 0 || rows == nil {
			c.slices, lacking = append(c.slices, s), lacking || s.examples == nil
		}
	}
	if !lacking {
		return nil
	}
	defer func(began time.Time) { c.waited += time.Since(began) }(time.Now())
	var group errgroup.Group
	group.SetLimit(fetches)
	for i := range c.slices {
		if s := &c.slices[i]; s.examples == nil {
			group.Go(func() error { return c.shards.fetch(ctx, s, fetch, !c.benchmark) })
		}
	}
	return group.Wait()
}

// prefetch spends the wait after a step on bringing the likely rows of the next into the cache.
func (c *computer) prefetch(step int) {
	if len(c.slices) == 0 || len(c.slices)*len(c.slices[0].rows)*c.job.Layout.Width() > warmCells {
		return
	}
	for _, s := range c.slices {
		if examples := s.holding.examples.Load(); examples != nil {
			c.touched |= examples.Warm(c.cursors[s.shard].Slice(step))
		}
	}
}
