package prepare

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/nn"
)

// chunkCells is the cells that a thread encodes between writes: few enough to stay
// in cache, and enough that each shard's part is worth a system call.
const chunkCells = 1 << 19

// A chunk is room for some stripes of rows, one for each shard in a stripe, laid out shard by shard.
type chunk struct {
	rows, starts []int32
	cells        []float32
}

// fillShards encodes the training and validation rows into their shards, on all cores.
func (j *Job) fillShards() error {
	plan, width := j.Plan, j.Layout.Width()
	arrays := make([]*spool.Array[float32], plan.Shards)
	for shard := range arrays {
		var err error
		if arrays[shard], err = spool.New[float32](plan.Whole().Len(shard) * width); err != nil {
			return err
		}
	}

	stripes := max(chunkCells/(plan.Shards*width), 1)
	var firstRows []int // of each chunk
	left := 0
	for row := range j.Rows.Rows(split.Training) {
		if left--; left < 0 {
			firstRows, left = append(firstRows, int(row)), stripes*plan.Shards-1
		}
	}
	chunks := sync.Pool{New: func() any { return &chunk{cells: make([]float32, min(stripes, plan.Len(0))*plan.Shards*width)} }}
	err := parallel.Try(len(firstRows), func(i int) (err error) {
		c, first := chunks.Get().(*chunk), i*stripes
		defer chunks.Put(c)
		part := len(c.cells) / plan.Shards
		j.encode(c, firstRows[i], first, min(stripes*plan.Shards, plan.Rows-first*plan.Shards))
		for shard := 0; shard < plan.Shards && err == nil; shard++ {
			err = arrays[shard].WriteAt(c.cells[shard*part:][:min(stripes, plan.Len(shard)-first)*width], first*width)
		}
		return err
	})
	if err == nil && plan.Validation > 0 {
		err = j.fillValidation(arrays)
	}

	for _, array := range arrays {
		cells, failed := array.Slice()
		j.Shards, err = append(j.Shards, &nn.Examples{Layout: j.Layout, Cells: cells}), cmp.Or(err, failed)
	}
	return err
}

// ownRows is the most training rows that are scored for want of any others.
const ownRows = 4096

// keepScored frees the table's rows, which the shards now hold, but for those that
// may be scored: the held-out ones, or else the validation rows, or else a sample.
func (j *Job) keepScored(t *table.Table) error {
	rows, count := j.Rows.Rows(split.Held), j.Rows.Held
	if count == 0 {
		rows, count = j.Rows.Rows(split.Validation), j.Rows.Validation
	}
	if count == 0 {
		j.Scored = j.Rows.Sample(ownRows)
	} else {
		j.Scored = slices.AppendSeq(make([]int32, 0, count), rows)
	}
	defer runtime.GC() // so that training reuses the table's memory
	return t.Keep(j.Scored)
}

// Kept yields the scored rows as the binding and the answers number them.
func (j *Job) Kept(yield func(int32) bool) {
	for row := int32(0); int(row) < len(j.Scored) && yield(row); {
		row++
	}
}

// fillValidation ends each shard with its validation rows, and keeps their answers in the same order.
func (j *Job) fillValidation(arrays []*spool.Array[float32]) error {
	plan, width := j.Plan, j.Layout.Width()
	all := slices.Collect(j.Rows.Rows(split.Validation))
	targets, weights := make([]float32, len(all)), make([]float32, len(all))
	err := parallel.Try(plan.Shards, func(shard int) error {
		indexes, before := plan.Validating(shard)
		c := chunk{cells: make([]float32, len(indexes)*width)}
		for i, index := range indexes {
			c.place(int(all[int(index)*plan.Shards+shard-plan.Rows]), i*width)
		}
		j.fill(&c)
		for i := range indexes {
			targets[before+i], weights[before+i] = j.Layout.Outcome(c.cells[:(i+1)*width])
		}
		return arrays[shard].WriteAt(c.cells, plan.Len(shard)*width)
	})
	j.Validation = ensemble.NewRows(j.Members[0].Output, j.Members[0].Outputs(), targets, weights)
	return err
}

// place gives a row of the table the chunk's cells from start on.
func (c *chunk) place(row, start int) {
	c.rows, c.starts = append(c.rows, int32(row)), append(c.starts, int32(start))
}

// fill writes the inputs, weight and target of the rows that have been placed.
func (j *Job) fill(c *chunk) {
	j.Binding.Encode(c.cells, c.starts, c.rows)
	last := j.Layout.Width() - 1
	for i, row := range c.rows {
		cells := c.cells[c.starts[i]:]
		if cells[last] = j.Binding.Target.Cell(j.Answers.At(int(row)), cells); j.Layout.Weighted {
			cells[last-1] = j.Weights.Cell(int(row))
		}
	}
}

// encode fills a chunk with a count of training rows, from a row of the table that starts a stripe.
func (j *Job) encode(c *chunk, row, firstStripe, count int) {
	shards, width := j.Plan.Shards, j.Layout.Width()
	part := len(c.cells) / shards
	c.rows, c.starts = c.rows[:0], c.starts[:0]
	for stripe := 0; len(c.rows) < count; stripe++ {
		shard := j.Plan.Assign(firstStripe + stripe)
		for end := min(len(c.rows)+shards, count); len(c.rows) < end; row++ {
			if !j.Rows.Trains(row) {
				continue
			}
			c.place(row, shard*part+stripe*width)
			if shard++; shard == shards {
				shard = 0
			}
		}
	}
	j.fill(c)
}
