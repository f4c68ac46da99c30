package split

import (
	"math"
	"slices"
	"testing"
)

func tableOf(rows int, key, stratum func(row int) int) Table {
	return Table{rows, stratum, func(first int, keys []uint64) {
		for i := range keys {
			keys[i] = uint64(key(first + i))
		}
	}}
}

func oneStratum(int) int { return 0 }

func TestRandomIsStratifiedAndKeepsTwinsTogether(t *testing.T) {
	// Rows 700 on repeat the first 300. One row in 50 is of class 1, and row 699 alone is of class 2.
	table := tableOf(1000, func(row int) int { return row % 700 }, func(row int) int {
		return map[bool]int{true: 1}[row%50 == 0] + map[bool]int{true: 2}[row == 699]
	})
	var before []Side
	for seed := range uint64(20) {
		s, err := Random(table, Shares{0.2, 0}, seed)
		var counts [3]int
		for row := range s.Rows(Held) {
			counts[table.Stratum(int(row))]++
		}
		if err != nil || counts != [3]int{196, 4, 0} || s.Training != 800 || s.Repeats != 300 || !slices.Equal(s.Sides[:300], s.Sides[700:]) || slices.Equal(s.Sides, before) {
			t.Fatalf("seed %d: held out %v by class, with %d duplicates, or parted twins (%v)", seed, counts, s.Repeats, err)
		}
		before = s.Sides
	}
}

func TestALargeTableKeepsTwinsTogetherToo(t *testing.T) {
	const distinct = 2 * maxGroups
	s, err := Random(tableOf(2*distinct, func(row int) int { return row % distinct }, oneStratum), Shares{0.2, 0}, 1)
	if err != nil || math.Abs(float64(s.Held)/(2*distinct)-0.2) > 0.005 || !slices.Equal(s.Sides[:distinct], s.Sides[distinct:]) {
		t.Errorf("held out %d of %d, or parted twins (%v)", s.Held, 2*distinct, err)
	}
	if sample := s.Sample(1000); len(sample) != 1000 || sample[len(sample)-1] < 2*distinct-1000 || slices.ContainsFunc(sample, func(row int32) bool { return !s.Trains(int(row)) }) {
		t.Errorf("the sample has %d rows, or not only training rows from the whole file", len(sample))
	}
}

func TestFewDistinctRowsAreSplitOneByOneButGroupsNever(t *testing.T) {
	table := tableOf(400, func(row int) int { return row % 4 }, oneStratum)
	if s, _ := Random(table, Shares{0.2, 0}, 1); s.Held != 80 || s.Repeats != 0 {
		t.Errorf("held out %d rows", s.Held)
	}
	if s, _ := Grouped(table, Shares{0.2, 0}, 1); s.Held != 100 || !slices.Equal(s.Sides[:396], s.Sides[4:]) {
		t.Errorf("held out %d rows, want one whole group", s.Held)
	}
}

func TestLastKeepsOrderAndARowToTrainOn(t *testing.T) {
	table := tableOf(6, nil, func(row int) int { return map[bool]int{true: -1}[row == 4] })
	if s, _ := Last(table, Shares{0.4, 0}); !slices.Equal(s.Sides, []Side{Training, Training, Training, Held, Unused, Held}) {
		t.Errorf("got %v", s.Sides)
	}
	if s, _ := Last(table, Shares{0.99, 0}); s.Training != 1 {
		t.Errorf("%d training rows", s.Training)
	}
}

func TestValidationRowsComeFromTheTrainingRowsAndKeepTwinsTogether(t *testing.T) {
	for _, distinct := range []int{500, 2 * maxGroups} {
		table := tableOf(2*distinct, func(row int) int { return row % distinct }, func(row int) int { return min(row%10, 1) })
		without, _ := Random(table, Shares{0.2, 0}, 1)
		s, err := Random(table, Shares{0.2, 0.25}, 1)
		rare := 0.0
		for row := range s.Rows(Validation) {
			rare += float64(1-table.Stratum(int(row))) / float64(s.Validation)
		}
		if err != nil || !slices.Equal(slices.Collect(s.Rows(Held)), slices.Collect(without.Rows(Held))) || !slices.Equal(s.Sides[:distinct], s.Sides[distinct:]) ||
			math.Abs(float64(s.Validation)/float64(table.Rows)-0.2) > 0.005 || math.Abs(rare-0.1) > 0.005 {
			t.Errorf("%d of %d rows validate, %.3f of them rare; or the held-out rows moved, or twins parted (%v)", s.Validation, table.Rows, rare, err)
		}
	}
	if s, _ := Last(tableOf(5, nil, oneStratum), Shares{0.2, 0.5}); !slices.Equal(s.Sides, []Side{Training, Training, Validation, Validation, Held}) {
		t.Errorf("got %v", s.Sides)
	}
}
