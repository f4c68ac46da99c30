package exchange

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/nn"
)

// A Fetch gets some rows of a shard, or all of it if rows is nil.
type Fetch func(ctx context.Context, shard int, rows []int32) (*nn.Examples, error)

// A Computer holds shards, and has the threads and the room to compute over them. It outlives a connection, so that its shards do.
type Computer struct {
	job        *Job
	ensemble   *nn.Ensemble
	held       []*holding    // by shard
	background chan struct{} // admits one download at a time, to leave the link to the steps

	// These are of the task in progress.
	slices []slice
	blocks []nn.Block
	parts  []nn.Sum
	logits []float32

	touched uint32 // for Examples.Warm
}

// A slice is the rows of a shard that a task takes.
type slice struct {
	shard    int
	examples *nn.Examples
	rows     []int32 // nil for the whole shard
}

type holding struct {
	cursor      *shard.Cursor
	examples    atomic.Pointer[nn.Examples] // nil until the whole shard has come
	downloading atomic.Bool
	used        time.Time
}

const (
	// smallShard is the cells of a shard that comes whole about as quickly as one slice would.
	smallShard = 1 << 16

	// keepIdle is how long a shard that has moved elsewhere is kept, in case it moves back.
	keepIdle = time.Minute

	// warmCells fit in a core's own cache beside a small network.
	warmCells = 1 << 16

	// fetches hides the round trips when many shards are new at once.
	fetches = 16
)

func newComputer(job *Job, ensemble *nn.Ensemble) *Computer {
	return &Computer{job: job, ensemble: ensemble, held: make([]*holding, job.Plan.Shards), background: make(chan struct{}, 1)}
}

// NewComputer returns a computer for a job. It keeps the shards of an earlier one, which may be nil, if that had the same rows.
func NewComputer(job *Job, cpu *nn.CPU, earlier *Computer) (*Computer, error) {
	if err := cpu.Check(job.Members[0].Objective.Precision); err != nil {
		return nil, err
	}
	ensemble, err := nn.NewEnsemble(job.Members, cpu)
	c := newComputer(job, ensemble)
	if earlier != nil && earlier.job.ID == job.ID {
		c.held = earlier.held
	}
	return c, err
}

func (c *Computer) holding(shard int) *holding {
	if c.held[shard] == nil {
		c.held[shard] = &holding{cursor: c.job.Plan.Cursor(shard)}
	}
	return c.held[shard]
}

// cursor returns the one that follows a plan through a shard.
func (c *Computer) cursor(index int, plan shard.Plan) *shard.Cursor {
	h := c.holding(index)
	if h.cursor.Plan() != plan {
		h.cursor = plan.Cursor(index)
	}
	return h.cursor
}

// load readies some rows of each shard, or all if rows is nil. Of a shard that it
// lacks, it waits only for the rows that it needs, and gets the rest in the background.
func (c *Computer) load(ctx context.Context, shards []int, fetch Fetch, rows func(shard int) []int32) error {
	c.slices = c.slices[:0]
	now, lacking := time.Now(), false
	for _, index := range shards {
		h := c.holding(index)
		s := slice{shard: index, examples: h.examples.Load()}
		if h.used = now; rows != nil {
			s.rows = rows(index)
		}
		if len(s.rows) > 0 || rows == nil {
			c.slices, lacking = append(c.slices, s), lacking || s.examples == nil
		}
	}
	for index, h := range c.held {
		if h != nil && h.used != now && now.Sub(h.used) > keepIdle {
			c.held[index] = nil
		}
	}
	if !lacking {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(fetches)
	for i := range c.slices {
		if s := &c.slices[i]; s.examples == nil {
			group.Go(func() error { return c.fetchSlice(ctx, s, fetch) })
		}
	}
	return group.Wait()
}

func (c *Computer) fetchSlice(ctx context.Context, s *slice, fetch Fetch) (err error) {
	index := s.shard
	h, length := c.held[index], c.job.Plan.Whole().Len(index)
	download := func() (*nn.Examples, error) {
		examples, err := fetch(ctx, index, nil)
		if err == nil {
			h.examples.Store(examples)
		}
		return examples, err
	}
	if s.rows == nil || length*c.job.Layout.Width() <= smallShard || len(s.rows) > min(length/2, transport.MaxRowsAsked) {
		s.examples, err = download()
		return err
	}

	s.examples, err = fetch(ctx, index, s.rows)
	if h.downloading.CompareAndSwap(false, true) {
		go func() {
			c.background <- struct{}{}
			_, _ = download() // if it fails, the next step starts it again
			<-c.background
			h.downloading.Store(false)
		}()
	}
	s.rows = make([]int32, len(s.rows))
	for i := range s.rows {
		s.rows[i] = int32(i)
	}
	return err
}

// prefetch spends the wait after a step on bringing the likely rows of the next into the cache.
func (c *Computer) prefetch(step int) {
	if len(c.slices) == 0 || len(c.slices)*len(c.slices[0].rows)*c.job.Layout.Width() > warmCells {
		return
	}
	for _, s := range c.slices {
		h := c.held[s.shard]
		if examples := h.examples.Load(); examples != nil {
			c.touched |= examples.Warm(h.cursor.Slice(step))
		}
	}
}
