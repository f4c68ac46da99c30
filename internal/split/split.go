// Package split chooses the rows that are held out from training.
package split

import (
	"cmp"
	"math"

	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/internal/table"
)

// A Split keeps the file's order on both sides, and at least one row for training.
type Split struct {
	Training, Held []int32
	Duplicates     int // rows that repeat an earlier row's inputs, and were kept on its side
}

// Last holds out the last share of rows.
func Last(rows []int32, share float64) Split {
	training := max(len(rows)-int(math.Round(share*float64(len(rows)))), 1)
	return Split{Training: rows[:training], Held: rows[training:]}
}

// Random holds out a share of rows, and of each class if classes is not nil.
// Rows with the same inputs stay together: a model that has seen a row's twin
// would otherwise be scored on its memory.
func Random(rows []int32, share float64, seed uint64, inputs []*table.Column, classes *table.Column) Split {
	if share == 0 {
		return Split{Training: rows}
	}
	groupOf, groups := number(len(rows), digests(rows, inputs))
	if few(groups, len(rows)) {
		groupOf, groups = number(len(rows), func(i int) uint64 { return uint64(i) })
	}
	var stratifying []*table.Column
	if classes != nil {
		stratifying = append(stratifying, classes)
	}
	stratumOf, strata := number(len(rows), digests(rows, stratifying))

	// A group belongs to the stratum of its first row.
	sizes, homes, quotas := make([]int32, groups), make([]int32, groups), make([]int, strata)
	for i, g := range groupOf {
		if sizes[g]++; sizes[g] == 1 {
			homes[g] = stratumOf[i]
		}
		quotas[homes[g]]++
	}
	seen, taken := 0, 0
	for i, size := range quotas { // rounding the running total makes the whole come out right
		seen += size
		quotas[i] = max(min(int(math.Round(share*float64(seen)))-taken, size-1), 0)
		taken += quotas[i]
	}

	order, held := make([]int32, groups), make([]bool, groups)
	stream := random.New(seed, random.Holdout)
	stream.Permute(order)
	for _, g := range order {
		if held[g] = int(sizes[g]) <= quotas[homes[g]]; held[g] {
			quotas[homes[g]] -= int(sizes[g])
		}
	}
	s := Split{Duplicates: len(rows) - groups}
	for i, row := range rows {
		if held[groupOf[i]] {
			s.Held = append(s.Held, row)
		} else {
			s.Training = append(s.Training, row)
		}
	}
	return s
}

// few reports that rows repeat because their columns allow few combinations. New
// rows will then repeat them too, and holding out whole combinations would mislead.
func few(distinct, rows int) bool {
	return distinct < 100 && 2*distinct <= rows || distinct < 10_000 && 10*distinct <= rows
}

// digests hashes each row's cells in columns. A collision only keeps two rows together.
func digests(rows []int32, columns []*table.Column) func(i int) uint64 {
	hashes := make([]random.Stream, len(rows))
	for _, c := range columns {
		for i, row := range rows {
			if c.Kind == table.Number {
				hashes[i] = hashes[i].Fork(math.Float64bits(cmp.Or(c.Numbers[row], 0))) // -0 is 0
			} else {
				hashes[i] = hashes[i].Fork(uint64(c.Codes[row]))
			}
		}
	}
	return func(i int) uint64 { return uint64(hashes[i]) }
}

// number gives equal keys equal numbers, in order of first appearance, and counts them.
func number(n int, key func(i int) uint64) (numbers []int32, distinct int) {
	numbers, known := make([]int32, n), map[uint64]int32{}
	for i := range numbers {
		k := key(i)
		id, ok := known[k]
		if !ok {
			id = int32(len(known))
			known[k] = id
		}
		numbers[i] = id
	}
	return numbers, len(known)
}
