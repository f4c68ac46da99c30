package worker

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep-train/lockstep/internal/memory"
	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// A Fetch gets some rows of a shard, or all of it if rows is nil.
type Fetch func(ctx context.Context, shard int, rows []int32) (*nn.Examples, error)

// A Computer holds shards and computes their gradients and logits. It is the
// whole of a worker but for the network, so a run in one process uses it too.
type Computer struct {
	run        *wire.Run
	ensemble   *nn.Ensemble
	held       []*holding    // by shard
	background chan struct{} // admits one download at a time, to leave the link to the steps

	// The round in progress.
	slices []slice
	blocks []nn.Block
	parts  []nn.Sum

	touched uint32 // for Examples.Warm
}

// A slice is the rows of a shard that a round takes.
type slice struct {
	shard    int
	examples *nn.Examples
	rows     []int32
	steps    [][]int32 // for a replica, the rows of each step
	before   int       // in a validation, the rows of earlier shards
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

// NewComputer returns a computer that holds no shards yet.
func NewComputer(run *wire.Run, cpu *nn.CPU) (*Computer, error) {
	for _, m := range run.Members {
		if err := cpu.Check(m.Objective.Precision); err != nil {
			return nil, err
		}
	}
	if err := memory.Check(run.WorkerBytes(cpu.Threads()), 0); err != nil {
		return nil, fmt.Errorf("the run's networks need %w", err)
	}
	ensemble, err := nn.NewEnsemble(run.Members, cpu)
	return &Computer{run: run, ensemble: ensemble, held: make([]*holding, run.Plan.Shards), background: make(chan struct{}, 1)}, err
}

// Hold gives the computer a whole shard.
func (c *Computer) Hold(shard int, examples *nn.Examples) {
	c.holding(shard).examples.Store(examples)
}

func (c *Computer) holding(shard int) *holding {
	if c.held[shard] == nil {
		c.held[shard] = &holding{cursor: c.run.Plan.Cursor(shard)}
	}
	return c.held[shard]
}

// Gather readies the shards' slices of a round. Of a shard that it lacks, it
// waits only for the rows that it needs, and gets the rest in the background.
func (c *Computer) Gather(ctx context.Context, round *wire.Round, shards []int, fetch Fetch) error {
	c.slices = c.slices[:0]
	now, plan, lacking := time.Now(), c.run.PlanOf(round), false
	for _, index := range shards {
		h := c.holding(index)
		s := slice{shard: index, examples: h.examples.Load()}
		if h.used = now; round.Kind == wire.Validate {
			s.rows, s.before = plan.Validating(index)
		} else {
			if h.cursor.Plan() != plan {
				h.cursor = plan.Cursor(index)
			}
			if c.run.Replicas > 0 {
				s.steps = h.cursor.Slices(round.Step(), round.Steps())
			} else {
				s.rows = h.cursor.Slice(round.Step())
			}
		}
		if len(s.rows) > 0 || s.steps != nil {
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
	h, length := c.held[index], c.run.Plan.Whole().Len(index)
	download := func() (*nn.Examples, error) {
		examples, err := fetch(ctx, index, nil)
		if err == nil {
			h.examples.Store(examples)
		}
		return examples, err
	}
	if s.steps != nil || length*c.run.Layout.Width() <= smallShard || len(s.rows) > min(length/2, wire.MaxRowsAsked) {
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

// Compute sets a sum from [wire.Run.NewSum] to the round's answer for what was last gathered.
// The sum is of no use if ctx has ended. Unless it is nil, early is given, in order and one
// call at a time, those of the sum's first values that are final long before the rest.
func (c *Computer) Compute(ctx context.Context, sum *nn.Sum, round *wire.Round, early func(values []int32)) {
	switch {
	case round.Kind == wire.Validate:
		c.validate(sum, round)
	case c.run.Replicas > 0:
		c.wander(ctx, sum, round, early)
	default:
		c.Stream(sum, round, nil)
	}
}

func (c *Computer) validate(sum *nn.Sum, round *wire.Round) {
	c.parts = c.run.Divide(c.parts[:0], sum, round)
	clear(sum.Values)
	c.ensemble.Each(round.Members, func(i int, seat *nn.Seat) {
		for _, s := range c.slices {
			seat.Engine().Logits(wire.Floats(c.parts[i])[s.before*seat.Outputs():], round.States[i].Weights, s.examples, s.rows)
		}
	})
}

// Stream is Compute for a gradient, and tells ready, unless that is nil, as [nn.Engine.Stream] does.
func (c *Computer) Stream(sum *nn.Sum, round *wire.Round, ready func(from, to int)) {
	c.parts, c.blocks = c.run.Divide(c.parts[:0], sum, round), c.blocks[:0]
	for _, s := range c.slices {
		c.blocks = shard.AppendBlocks(c.blocks, s.shard, s.examples, s.rows)
	}
	c.ensemble.Each(round.Members, func(i int, seat *nn.Seat) {
		tell := ready
		if start := cap(sum.Values) - cap(c.parts[i].Values); ready != nil {
			tell = func(from, to int) { ready(start+from, start+to) }
		}
		seat.Engine().Stream(&c.parts[i], round.States[i], c.blocks, tell)
	})
}

// Apply updates a round's states by all shards' gradient, as the coordinator would. It has already judged whether that is finite.
func (c *Computer) Apply(total *nn.Sum, round *wire.Round) {
	c.parts = c.run.Divide(c.parts[:0], total, round)
	rows, blocks := c.run.PlanOf(round).Size(round.Step())
	c.ensemble.Each(round.Members, func(i int, seat *nn.Seat) {
		_, _, _ = seat.Optimizer().Apply(round.States[i], &c.parts[i], rows, blocks, round.Rates[i][0])
	})
}

// Anticipate spends the wait after a step on bringing the likely rows of the next into the cache.
func (c *Computer) Anticipate(round *wire.Round) {
	if round.Kind == wire.Validate || c.run.Replicas > 0 || len(c.slices) == 0 || len(c.slices)*len(c.slices[0].rows)*c.run.Layout.Width() > warmCells {
		return
	}
	for _, s := range c.slices {
		h := c.held[s.shard]
		if examples := h.examples.Load(); examples != nil {
			c.touched |= examples.Warm(h.cursor.Slice(round.Step() + 1))
		}
	}
}
