package shard

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/random"
)

// An epoch shuffles a shard's runs of rows, and then the rows within each window
// of runs. A shard that fits in one window is shuffled fully, and one larger than
// memory is read from disk in runs, with no list of all its rows.
const (
	runRows    = 128
	windowRows = 128 * runRows
)

// A Cursor finds one shard's slice of any step.
type Cursor struct {
	plan                 Plan
	shard, epoch, window int
	runs                 []int32 // this epoch's order of the whole runs
	rows                 []int32 // this window's
	slice                []int32
}

// Cursor returns a cursor for a shard.
func (p Plan) Cursor(shard int) *Cursor {
	return &Cursor{plan: p, shard: shard, epoch: -1, runs: make([]int32, p.Len(shard)/runRows)}
}

// Plan returns the plan that the cursor follows.
func (c *Cursor) Plan() Plan { return c.plan }

// Slice returns the shard's rows for a step. They are valid until the next call.
func (c *Cursor) Slice(step int) []int32 {
	from, to := c.plan.slice(step, c.shard)
	if c.plan.Batch == c.plan.Rows { // a full batch has no order to shuffle
		for c.slice = slices.Grow(c.slice, to-len(c.slice)); len(c.slice) < to; {
			c.slice = append(c.slice, int32(len(c.slice)))
		}
		return c.slice
	}
	for c.slice = c.slice[:0]; from+len(c.slice) < to; {
		position := from + len(c.slice)
		c.seek(step/c.plan.StepsPerEpoch(), position/windowRows)
		rest := c.rows[position%windowRows:]
		c.slice = append(c.slice, rest[:min(len(rest), to-position)]...)
	}
	return c.slice
}

// Slices is Slice for some steps in a row. They stay valid.
func (c *Cursor) Slices(first, steps int) (all [][]int32) {
	for step := range steps {
		rows := c.Slice(first + step)
		if c.plan.Batch != c.plan.Rows { // a full batch's never change
			rows = slices.Clone(rows)
		}
		all = append(all, rows)
	}
	return all
}

func (c *Cursor) seek(epoch, window int) {
	if epoch == c.epoch && window == c.window {
		return
	}
	stream := random.New(c.plan.Seed, random.Epoch, uint64(c.shard), uint64(epoch))
	within := stream.Fork(uint64(window))
	if epoch != c.epoch {
		stream.Permute(c.runs)
	}
	c.epoch, c.window = epoch, window

	first := window * windowRows
	size := min(c.plan.Len(c.shard)-first, windowRows)
	c.rows = slices.Grow(c.rows[:0], size)[:size]
	within.Permute(c.rows)
	for i, row := range c.rows {
		row += int32(first)
		if run := int(row / runRows); run < len(c.runs) { // a last, short run stays where it is
			row = c.runs[run]*runRows + row%runRows
		}
		c.rows[i] = row
	}
}
