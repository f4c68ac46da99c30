package split

import (
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/random"
)

// maxGroups bounds the memory of an exact split. With more, chance alone gives each class its share closely.
const maxGroups = 1 << 16

// Random takes its shares of each stratum, and keeps rows with equal keys on one side: a model that has
// seen a row's duplicate would be scored on its memory. If the keys are few, it turns to the finer ones, and last to single rows.
func Random(t Table, shares Shares, seed uint64, finer ...Keys) (*Split, error) {
	g := t.groups()
	for _, keys := range append(finer, rowNumbers) {
		if g != nil && Few(len(g.sizes), g.rows) {
			t.Keys = keys
			g = t.groups()
		}
	}
	return t.byKey(g, shares, seed)
}

func rowNumbers(first int, keys []uint64) {
	for i := range keys {
		keys[i] = uint64(first + i)
	}
}

// CountRepeats counts the rows with a target whose key an earlier one has. It returns 0 if the keys are too many to tell.
func (s *Split) CountRepeats(keys Keys) int {
	t := Table{Rows: len(s.Sides), Keys: keys, Stratum: func(row int) int {
		if s.Sides[row] == Unused {
			return -1
		}
		return 0
	}}
	if g := t.groups(); g != nil {
		return g.rows - len(g.sizes)
	}
	return 0
}

// Grouped is Random for keys that the user has chosen, which stay together however few they are.
func Grouped(t Table, shares Shares, seed uint64) (*Split, error) {
	return t.byKey(t.groups(), shares, seed)
}

// Few reports that rows repeat because their columns allow few combinations. New
// rows will then repeat them too, and holding out whole combinations would mislead.
func Few(distinct, rows int) bool {
	return distinct < 100 && 2*distinct <= rows || distinct < 10_000 && 10*distinct <= rows
}

// groups are the rows that share a key, numbered in order of first appearance.
type groups struct {
	numbers       map[uint64]int32
	sizes, strata []int // a group's stratum is that of its first row
	rows          int
}

// groups returns nil if there are more than maxGroups.
func (t Table) groups() *groups {
	g := &groups{numbers: map[uint64]int32{}}
	for row, key := range t.Keys.Range(0, t.Rows) {
		stratum := t.Stratum(row)
		if stratum < 0 {
			continue
		}
		number, known := g.numbers[key]
		if !known {
			if number = int32(len(g.sizes)); number == maxGroups {
				return nil
			}
			g.numbers[key], g.sizes, g.strata = number, append(g.sizes, 0), append(g.strata, stratum)
		}
		g.sizes[number]++
		g.rows++
	}
	return g
}

func (t Table) byKey(g *groups, shares Shares, seed uint64) (*Split, error) {
	stream := random.New(seed, random.Holdout)
	if g == nil {
		kept := shares.Held + float64((1-shares.Held)*shares.Validation)
		return t.assign(func(_ int, key uint64) Side {
			draw := stream.Fork(key)
			x := draw.Uniform()
			return sideOf(x < shares.Held, x < kept)
		})
	}
	sides := slices.Repeat([]Side{Training}, len(g.sizes))
	g.draw(sides, Held, shares.Held, stream)
	g.draw(sides, Validation, shares.Validation, random.New(seed, random.Validation))
	s, err := t.assign(func(_ int, key uint64) Side { return sides[g.numbers[key]] })
	if err == nil {
		s.Repeats = g.rows - len(g.sizes)
	}
	return s, err
}

// draw moves training groups to a side, in random order, while they fit in their stratum's quota.
func (g *groups) draw(sides []Side, side Side, share float64, stream random.Stream) {
	quotas, smallest, free := make([]int, slices.Max(append(g.strata, 0))+1), -1, 0
	for i, stratum := range g.strata {
		if sides[i] == Training {
			quotas[stratum] += g.sizes[i]
			if free++; smallest < 0 || g.sizes[i] < g.sizes[smallest] {
				smallest = i
			}
		}
	}
	seen, taken := 0, 0
	for i, size := range quotas { // rounding the running total makes the whole come out right
		seen += size
		quotas[i] = max(min(int(math.Round(share*float64(seen)))-taken, size-1), 0)
		taken += quotas[i]
	}

	order := make([]int32, len(g.sizes))
	stream.Permute(order)
	for _, i := range order {
		if sides[i] == Training && g.sizes[i] <= quotas[g.strata[i]] {
			sides[i], quotas[g.strata[i]] = side, quotas[g.strata[i]]-g.sizes[i]
		}
	}
	if taken > 0 && free > 1 && !slices.Contains(sides, side) { // every group is larger than the share
		sides[smallest] = side
	}
}
