package coordinator

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/lockstep-train/lockstep/internal/blend"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/split"
	"github.com/lockstep-train/lockstep/internal/spool"
	"github.com/lockstep-train/lockstep/internal/table"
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

// deal encodes the training and validation rows into their shards, on all cores.
func (j *job) deal() error {
	plan, width := j.Plan, j.Layout.Width()
	arrays := make([]*spool.Array[float32], plan.Shards)
	for shard := range arrays {
		var err error
		if arrays[shard], err = spool.New[float32](plan.Whole().Len(shard) * width); err != nil {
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
	if err == nil && plan.Validation > 0 {
		err = j.dealValidation(arrays)
	}

	for _, array := range arrays {
		cells, failed := array.Slice()
		j.shards, err = append(j.shards, &nn.Examples{Layout: j.Layout, Cells: cells}), cmp.Or(err, failed)
	}
	return err
}

// ownRows is the most training rows that are scored for want of any others.
const ownRows = 4096

// keepScored frees the table's rows, which the shards now hold, but for those that
// may be scored: the held-out ones, or else the validation rows, or else a sample.
func (j *job) keepScored(t *table.Table) error {
	rows, count := j.rows.Rows(split.Held), j.rows.Held
	if count == 0 {
		rows, count = j.rows.Rows(split.Validation), j.rows.Validation
	}
	if count == 0 {
		j.scored = j.rows.Sample(ownRows)
	} else {
		j.scored = slices.AppendSeq(make([]int32, 0, count), rows)
	}
	defer runtime.GC() // so that training reuses the table's memory
	return t.Keep(j.scored)
}

// kept yields the scored rows as the binding and the answers number them.
func (j *job) kept(yield func(int32) bool) {
	for row := int32(0); int(row) < len(j.scored) && yield(row); {
		row++
	}
}

// dealValidation ends each shard with its validation rows, and keeps their answers in the same order.
func (j *job) dealValidation(arrays []*spool.Array[float32]) error {
	plan, width := j.Plan, j.Layout.Width()
	all := slices.Collect(j.rows.Rows(split.Validation))
	targets, weights := make([]float32, len(all)), make([]float32, len(all))
	err := parallel.Try(plan.Shards, func(shard int) error {
		indexes, before := plan.Validating(shard)
		h := hand{cells: make([]float32, len(indexes)*width)}
		for i, index := range indexes {
			h.place(int(all[int(index)*plan.Shards+shard-plan.Rows]), i*width)
		}
		j.fill(&h)
		for i := range indexes {
			targets[before+i], weights[before+i] = j.Layout.Outcome(h.cells[:(i+1)*width])
		}
		return arrays[shard].WriteAt(h.cells, plan.Len(shard)*width)
	})
	j.validation = blend.NewRows(j.Members[0].Output, j.Members[0].Outputs(), targets, weights)
	return err
}

// place gives a row of the table the hand's cells from start on.
func (h *hand) place(row, start int) {
	h.rows, h.starts = append(h.rows, int32(row)), append(h.starts, int32(start))
}

// fill writes the inputs, weight and target of the rows that have been placed.
func (j *job) fill(h *hand) {
	j.binding.Encode(h.cells, h.starts, h.rows)
	last := j.Layout.Width() - 1
	for i, row := range h.rows {
		cells := h.cells[h.starts[i]:]
		if cells[last] = j.binding.Target.Cell(j.answers.At(int(row)), cells); j.Layout.Weighted {
			cells[last-1] = j.weights.Cell(int(row))
		}
	}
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
			h.place(row, shard*part+round*width)
			if shard++; shard == shards {
				shard = 0
			}
		}
	}
	j.fill(h)
}
