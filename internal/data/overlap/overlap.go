// Package overlap finds out what share of some rows a model has trained on, by a Bloom filter of its training rows.
package overlap

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn"
)

// A Filter sets one of its slots for each row. It keeps only the first slots, and so of a large table a sample.
// Its JSON is part of the model format.
type Filter struct {
	Slots uint64 `json:"slots"`
	Bits  []byte `json:"bits"`

	// Rows also match by chance, and more often if the columns allow few combinations. To measure
	// how often, the last rows were looked up as Probes, when Filled of all the rows had been added.
	Probes Count   `json:"probes"`
	Filled float64 `json:"filled"`
}

// A Count is of the rows that a filter covers, and of those that it has.
type Count struct {
	Rows int `json:"rows"`
	Hits int `json:"hits"`
}

// A Size is a filter's slots for each row, and the most bytes that it keeps.
type Size struct{ slotsPerRow, bytes int }

var (
	// Coarse suits a model's file. Over a fifth of all other rows match too, so it cannot show that any one row was trained on.
	Coarse = Size{4, 64 << 10}

	// Fine finds a handful of rows.
	Fine = Size{1024, 8 << 20}
)

// New returns the filter of the shards' rows. Each shard ends with the validation rows, if any, after its count of training rows.
func New(size Size, shards []*nn.Examples, training func(shard int) int) *Filter {
	cuts, rows, added := make([]int, len(shards)), 0, 0
	for i, shard := range shards {
		cuts[i], rows, added = training(i), rows+shard.Len(), added+training(i)
	}
	if added == rows { // validation rows are the better probes, since no duplicate of theirs is in training
		for i := range cuts {
			cuts[i], added = cuts[i]-cuts[i]/8, added-cuts[i]/8
		}
	}
	f := &Filter{Slots: uint64(size.slotsPerRow * rows), Filled: float64(added) / float64(rows)}
	f.Bits = make([]byte, min((f.Slots+7)/8, uint64(size.bytes)))
	f.add(shards, func(i int) (int, int) { return 0, cuts[i] })
	for i, shard := range shards {
		for row := cuts[i]; row < shard.Len(); row++ {
			f.look(&f.Probes, shard, row)
		}
	}
	f.add(shards, func(i int) (int, int) { return cuts[i], shards[i].Len() })
	return f
}

func (f *Filter) add(shards []*nn.Examples, part func(shard int) (from, to int)) {
	var setting sync.Mutex
	parallel.For(len(shards), func(i int) {
		var slots []uint64
		for row, end := part(i); row < end; row++ {
			if slot, kept := f.slot(shards[i], row); kept {
				slots = append(slots, slot)
			}
		}
		setting.Lock()
		defer setting.Unlock()
		for _, slot := range slots {
			f.Bits[slot/8] |= 1 << (slot % 8)
		}
	})
}

// slot hashes a row's inputs and target, but not its weight.
func (f *Filter) slot(e *nn.Examples, row int) (slot uint64, kept bool) {
	cells := e.Row(row)
	target, _ := e.Outcome(cells)
	hash := random.Mix(xxhash.Sum64(spool.Bytes(cells[:e.Numbers+e.Categories+e.Lookups])), uint64(math.Float32bits(target)))
	slot, _ = bits.Mul64(hash, f.Slots)
	return slot, slot/8 < uint64(len(f.Bits))
}

func (f *Filter) look(c *Count, e *nn.Examples, row int) {
	if slot, kept := f.slot(e, row); kept {
		c.Rows, c.Hits = c.Rows+1, c.Hits+int(f.Bits[slot/8]>>(slot%8)&1)
	}
}

// A Counter looks rows up in several filters.
type Counter struct {
	filters []*Filter
	counts  []Count
}

// NewCounter leaves out any filter that is nil.
func NewCounter(filters ...*Filter) *Counter {
	filters = slices.DeleteFunc(slices.Clone(filters), func(f *Filter) bool { return f == nil })
	return &Counter{filters, make([]Count, len(filters))}
}

// Add takes rows that have their targets.
func (c *Counter) Add(e *nn.Examples) {
	for i, f := range c.filters {
		for row := range e.Len() {
			f.look(&c.counts[i], e, row)
		}
	}
}

// Share estimates the largest share of the rows that any one filter was made from.
func (c *Counter) Share() (share float64) {
	for i, f := range c.filters {
		share = max(share, f.share(c.counts[i]))
	}
	return share
}

// share is 0 if chance explains the hits, or if they are under a hundredth.
func (f *Filter) share(c Count) float64 {
	const deviations, least = 4, 0.01
	set := 0
	for _, b := range f.Bits {
		set += bits.OnesCount8(b)
	}
	rows, probes := float64(c.Rows), float64(max(f.Probes.Rows, 1))
	chance := float64(set) / float64(min(f.Slots, uint64(8*len(f.Bits))))
	variance := chance * (1 - chance) / rows
	if probed := 1 - math.Pow(1-float64(f.Probes.Hits)/probes, 1/f.Filled); probed-chance > math.Sqrt(chance*(1-chance)/probes) {
		chance, variance = probed, probed*(1-probed)*(1/rows+1/probes)
	}
	excess := float64(c.Hits)/rows - chance
	if share := excess / (1 - chance); excess > deviations*math.Sqrt(variance) && share >= least {
		return share
	}
	return 0
}
