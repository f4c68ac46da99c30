package coordinator

import (
	"cmp"
	"sync"

	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/split"
	"github.com/lockstep-train/lockstep/internal/spool"
	"github.com/lockstep-train/lockstep/nn"
)

// handCells is the cells that a thread encodes between writes: few enough to stay
// in cache, and enough that each shard's part is worth a system call.
const handCells = 1 << 19

// A hand is room for some rounds of the deal, laid out shard by shard.
type hand struct {
	rows, starts []int32
	cells        []float32
}

// deal encodes the training rows into their shards, on all cores and in one pass over the columns.
func (j *job) deal() error {
	plan, width := j.Plan, j.Layout.Width()
	arrays := make([]*spool.Array[float32], plan.Shards)
	for shard := range arrays {
		var err error
		if arrays[shard], err = spool.New[float32](plan.Len(shard) * width); err != nil {
			return err
		}
	}

	rounds := max(handCells/(plan.Shards*width), 1)
	var firstRows []int // of each hand
	left := 0
	for row := range j.rows.Rows(split.Training) {
		if left--; left < 0 {
			firstRows, left = append(firstRows, int(row)), rounds*plan.Shards-1
		}
	}
	hands := sync.Pool{New: func() any { return &hand{cells: make([]float32, min(rounds, plan.Len(0))*plan.Shards*width)} }}
	err := parallel.Try(len(firstRows), func(i int) (err error) {
		h, first := hands.Get().(*hand), i*rounds
		defer hands.Put(h)
		part := len(h.cells) / plan.Shards
		j.encode(h, firstRows[i], first, min(rounds*plan.Shards, plan.Rows-first*plan.Shards))
		for shard := 0; shard < plan.Shards && err == nil; shard++ {
			err = arrays[shard].WriteAt(h.cells[shard*part:][:min(rounds, plan.Len(shard)-first)*width], first*width)
		}
		return err
	})

	for _, array := range arrays {
		cells, failed := array.Slice()
		j.shards, err = append(j.shards, &nn.Examples{Layout: j.Layout, Cells: cells}), cmp.Or(err, failed)
	}
	return err
}

// encode fills a hand with a count of training rows, from a row of the table that starts a round.
func (j *job) encode(h *hand, row, firstRound, count int) {
	shards, width := j.Plan.Shards, j.Layout.Width()
	part := len(h.cells) / shards
	h.rows, h.starts = h.rows[:0], h.starts[:0]
	for round := 0; len(h.rows) < count; round++ {
		shard := j.Plan.Deal(firstRound + round)
		for end := min(len(h.rows)+shards, count); len(h.rows) < end; row++ {
			if !j.rows.Trains(row) {
				continue
			}
			start := shard*part + round*width
			h.rows, h.starts = append(h.rows, int32(row)), append(h.starts, int32(start))
			h.cells[start+width-1] = j.binding.Target.Cell(j.answers.At(row))
			if shard++; shard == shards {
				shard = 0
			}
		}
	}
	j.binding.Encode(h.cells, h.starts, h.rows)
}
