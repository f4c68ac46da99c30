package split

import (
	"slices"
	"testing"

	"github.com/lockstep-train/lockstep/internal/table"
)

// columns makes n rows of one input and one class.
func columns(n int, input func(row int) int, class func(row int) int32) (rows []int32, inputs []*table.Column, classes *table.Column) {
	x, y := &table.Column{Kind: table.Number}, &table.Column{Kind: table.Category}
	for row := range n {
		rows, x.Numbers, y.Codes = append(rows, int32(row)), append(x.Numbers, float64(input(row))), append(y.Codes, class(row))
	}
	return rows, []*table.Column{x}, y
}

func TestRandomIsStratifiedAndKeepsTwinsTogether(t *testing.T) {
	// Rows 700 on repeat the first 300. One row in 50 is of class 1, and row 699 alone is of class 2.
	rows, inputs, classes := columns(1000, func(row int) int { return row % 700 }, func(row int) int32 {
		return map[bool]int32{true: 1}[row%50 == 0] + map[bool]int32{true: 2}[row == 699]
	})
	var before []int32
	for seed := range uint64(20) {
		s := Random(rows, 0.2, seed, inputs, classes)
		var counts [3]int
		for _, row := range s.Held {
			if counts[classes.Codes[row]]++; slices.Contains(s.Training, row+700) || slices.Contains(s.Training, row-700) {
				t.Fatalf("seed %d: row %d is held out, and its twin is not", seed, row)
			}
		}
		if counts != [3]int{196, 4, 0} || len(s.Training) != 800 || s.Duplicates != 300 || !slices.IsSorted(s.Held) || slices.Equal(s.Held, before) {
			t.Fatalf("seed %d: held out %v by class, with %d duplicates", seed, counts, s.Duplicates)
		}
		before = s.Held
	}
}

func TestFewDistinctRowsAreSplitOneByOne(t *testing.T) {
	rows, inputs, _ := columns(400, func(row int) int { return row % 4 }, func(int) int32 { return 0 })
	if s := Random(rows, 0.2, 1, inputs, nil); len(s.Held) != 80 || s.Duplicates != 0 {
		t.Errorf("held out %d rows", len(s.Held))
	}
}

func TestLastKeepsOrderAndARowToTrainOn(t *testing.T) {
	rows := []int32{2, 3, 5, 8, 9}
	if s := Last(rows, 0.4); !slices.Equal(s.Held, rows[3:]) || len(Last(rows, 0.99).Training) != 1 {
		t.Errorf("got %+v", s)
	}
}
