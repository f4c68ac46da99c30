// Package split chooses the rows that are held out from training, and those that validate it, in memory that does not grow with the table.
package split

import (
	"errors"
	"iter"
	"math"
	"sync/atomic"

	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/random"
)

// A Side is what a row is used for.
type Side uint8

// The sides.
const (
	Unused Side = iota // it has no target
	Training
	Validation // it guides training, so its scores would flatter the model
	Held
)

// A Split gives each row a side, and leaves at least one for training if any has a target.
type Split struct {
	Sides                      []Side
	Training, Validation, Held int
	Repeats                    int // rows known to repeat an earlier one's key, and so to be on its side
}

// A Table is what a split sees of the rows.
type Table struct {
	Rows int

	// Stratum returns a row's class, from 0 up, or -1 if the row has no target.
	Stratum func(row int) int

	// Keys hashes what must not be on both sides.
	Keys Keys
}

// Keys fills in a hash for each row from first on.
type Keys func(first int, keys []uint64)

// Shares size a split. Validation is a share of the rows that are not held out.
type Shares struct{ Held, Validation float64 }

// chunkRows keeps a chunk's keys in the first-level cache.
const chunkRows = 2048

// assign makes a split on all cores. choose is asked about each row that has a target.
func (t Table) assign(choose func(row int, key uint64) Side) (*Split, error) {
	sides, err := spool.New[Side](t.Rows)
	if err != nil {
		return nil, err
	}
	const taskRows = 32 * chunkRows
	var counts [Held + 1]atomic.Int64
	err = parallel.Try((t.Rows+taskRows-1)/taskRows, func(task int) error {
		part, count := make([]Side, 0, min(taskRows, t.Rows)), [Held + 1]int64{}
		for row, key := range t.Keys.Range(task*taskRows, min((task+1)*taskRows, t.Rows)) {
			side := Unused
			if t.Stratum(row) >= 0 {
				side = choose(row, key)
			}
			part = append(part, side)
			count[side]++
		}
		for side, n := range count {
			counts[side].Add(n)
		}
		return sides.WriteAt(part, task*taskRows)
	})
	s := &Split{Training: int(counts[Training].Load()), Validation: int(counts[Validation].Load()), Held: int(counts[Held].Load())}
	if err == nil {
		s.Sides, err = sides.Slice()
	}
	return s, err
}

// Range yields a range of rows with their keys.
func (fill Keys) Range(from, to int) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		room := make([]uint64, chunkRows)
		for first := from; first < to; first += chunkRows {
			keys := room[:min(chunkRows, to-first)]
			fill(first, keys)
			for i, key := range keys {
				if !yield(first+i, key) {
					return
				}
			}
		}
	}
}

// Before returns the row at which the last share of the rows before end begins. It leaves one at least.
func (t Table) Before(end int, share float64) int {
	labelled := 0
	for row := range end {
		if t.Stratum(row) >= 0 {
			labelled++
		}
	}
	for rows := min(int(math.Round(share*float64(labelled))), labelled-1); rows > 0; {
		if end--; t.Stratum(end) >= 0 {
			rows--
		}
	}
	return end
}

// Last holds out the last rows, and validates on those before them.
func Last(t Table, shares Shares) (*Split, error) {
	held := t.Before(t.Rows, shares.Held)
	validation := t.Before(held, shares.Validation)
	t.Keys = func(int, []uint64) {}
	return t.assign(func(row int, _ uint64) Side { return sideOf(row >= held, row >= validation) })
}

func sideOf(held, validates bool) Side {
	switch {
	case held:
		return Held
	case validates:
		return Validation
	}
	return Training
}

// Trains reports whether a row is for training.
func (s *Split) Trains(row int) bool { return s.Sides[row] == Training }

// Fits reports whether a row is for training or validation. A model may end by training
// on both, so both decide what it knows of the columns.
func (s Side) Fits() bool { return s == Training || s == Validation }

// Fitting counts the rows whose side [Side.Fits].
func (s *Split) Fitting() int { return s.Training + s.Validation }

// Rows yields one side's rows in order.
func (s *Split) Rows(side Side) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for row, its := range s.Sides {
			if its == side && !yield(int32(row)) {
				return
			}
		}
	}
}

// Sample returns all fitting rows, or n if there are more: one at random from
// each of n equal stretches of them, which no cycle in the rows can fool.
func (s *Split) Sample(n int) (rows []int32) {
	n = min(n, s.Fitting())
	stream := random.New(0, random.Sample)
	draw := func() int {
		from, to := s.Fitting()*len(rows)/n, s.Fitting()*(len(rows)+1)/n
		return from + stream.Below(to-from)
	}
	seen, next := 0, draw()
	for row, side := range s.Sides {
		if side.Fits() {
			seen++
		}
		if seen > next {
			if rows = append(rows, int32(row)); len(rows) == n {
				break
			}
			next = draw()
		}
	}
	return rows
}

// sidesPerByte is how a checkpoint stores a split: two bits for each row, the first row's lowest.
const sidesPerByte = 4

// Pack returns the sides as a checkpoint stores them.
func (s *Split) Pack() []byte {
	packed := make([]byte, (len(s.Sides)+sidesPerByte-1)/sidesPerByte)
	for row, side := range s.Sides {
		packed[row/sidesPerByte] |= byte(side) << (row % sidesPerByte * 2)
	}
	return packed
}

// Unpack undoes Pack, for the same table.
func Unpack(t Table, packed []byte) (*Split, error) {
	if len(packed) != (t.Rows+sidesPerByte-1)/sidesPerByte {
		return nil, errors.New("the stored split is of another table")
	}
	t.Keys = func(int, []uint64) {}
	return t.assign(func(row int, _ uint64) Side { return Side(packed[row/sidesPerByte] >> (row % sidesPerByte * 2) & 3) })
}
