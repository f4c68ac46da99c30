package worker

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// A Fetch gets some rows of a shard, or all of it if rows is nil.
type Fetch func(ctx context.Context, shard int, rows []int32) (*nn.Examples, error)

// A Computer holds shards and computes their gradients. It is the whole of a
// worker but for the network, so a run in one process uses it too.
type Computer struct {
	run        *wire.Run
	engine     *nn.Engine
	held       []*holding // by shard
	blocks     []nn.Block
	background chan struct{} // admits one download at a time, to leave the link to the steps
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

	// fetches hides the round trips when many shards are new at once.
	fetches = 16
)

// NewComputer returns a computer that holds no shards yet.
func NewComputer(run *wire.Run, cpu *nn.CPU) (*Computer, error) {
	engine, err := nn.NewEngine(run.Network, run.Objective, cpu)
	return &Computer{run: run, engine: engine, held: make([]*holding, run.Plan.Shards), background: make(chan struct{}, 1)}, err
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

// Gather readies the shards' slices of a step. Of a shard that it lacks, it
// waits only for the rows that it needs, and gets the rest in the background.
func (c *Computer) Gather(ctx context.Context, step int, shards []int, fetch Fetch) error {
	c.blocks = c.blocks[:0]
	now := time.Now()
	var lacking []int
	for _, s := range shards {
		h := c.holding(s)
		h.used = now
		if examples := h.examples.Load(); examples != nil {
			c.blocks = shard.AppendBlocks(c.blocks, s, examples, h.cursor.Slice(step))
		} else {
			lacking = append(lacking, s)
		}
	}
	for s, h := range c.held {
		if h != nil && h.used != now && now.Sub(h.used) > keepIdle {
			c.held[s] = nil
		}
	}
	if lacking == nil {
		return nil
	}
	return c.fetchAll(ctx, step, lacking, fetch)
}

func (c *Computer) fetchAll(ctx context.Context, step int, shards []int, fetch Fetch) error {
	var group errgroup.Group
	group.SetLimit(fetches)
	fetched := make([][]nn.Block, len(shards))
	for i, s := range shards {
		group.Go(func() (err error) {
			fetched[i], err = c.fetchSlice(ctx, step, s, fetch)
			return err
		})
	}
	err := group.Wait()
	for _, blocks := range fetched {
		c.blocks = append(c.blocks, blocks...)
	}
	return err
}

func (c *Computer) fetchSlice(ctx context.Context, step, s int, fetch Fetch) ([]nn.Block, error) {
	h, length := c.held[s], c.run.Plan.Len(s)
	download := func() error {
		examples, err := fetch(ctx, s, nil)
		if err == nil {
			h.examples.Store(examples)
		}
		return err
	}
	slice := h.cursor.Slice(step)
	if len(slice) == 0 {
		return nil, nil
	}
	if length*c.run.Layout.Width() <= smallShard || len(slice) > min(length/2, wire.MaxRowsAsked) {
		err := download()
		return shard.AppendBlocks(nil, s, h.examples.Load(), slice), err
	}

	examples, err := fetch(ctx, s, slice)
	if h.downloading.CompareAndSwap(false, true) {
		go func() {
			c.background <- struct{}{}
			_ = download() // if it fails, the next step starts it again
			<-c.background
			h.downloading.Store(false)
		}()
	}
	inOrder := make([]int32, len(slice))
	for i := range inOrder {
		inOrder[i] = int32(i)
	}
	return shard.AppendBlocks(nil, s, examples, inOrder), err
}

// Gradient sets sum to the gradient of what was last gathered.
func (c *Computer) Gradient(sum *nn.Sum, state *nn.State) { c.engine.Gradient(sum, state, c.blocks) }
