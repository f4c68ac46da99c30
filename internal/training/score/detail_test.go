package score

import (
	"fmt"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
)

func expect(t *testing.T, want, format string, args ...any) {
	t.Helper()
	if got := fmt.Sprintf(format, args...); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// From the likeliest down, the rows are positive, negative, positive, negative. The positive class is the first.
func TestDetailOfTwoClasses(t *testing.T) {
	target := &features.Target{Classes: []string{"ill", "well"}, Shares: []float64{0.5, 0.5}}
	tally := measure(target, []float64{1, 1, 0, 0}, []float64{0.1, 0.9, 0.4, 0.6, 0.35, 0.65, 1, 0}).Tally
	c := tally.Curve(0)
	expect(t, "[0 0 0.5 0.5 1] [0 0.5 0.5 1 1] 0.75", "%v %v %v", c.FalsePositiveRate, c.Recall, c.Area())
	expect(t, "[1.00 1.00 0.50 0.67 0.50]", "%.2f", c.Precision())
	o := tally.At(0.35)
	expect(t, "{2 3 2} 1 0 0.667 1.000 0.800", "%v %d %d %.3f %.3f %.3f", o, o.FalsePositives(), o.FalseNegatives(), o.Precision(), o.Recall(), o.F1())
	expect(t, "[{1 0.1 0} {2 0.375 0.5} {1 1 1}]", "%v", tally.Calibration(4))
	if measure(target, []float64{1, 1}, []float64{0.1, 0.9, 0.4, 0.6}).Tally.Curve(0) != nil {
		t.Error("rows of one class have a curve")
	}
}

func TestDetailOfMoreClassesIsOfTheLikeliest(t *testing.T) {
	target := &features.Target{Classes: []string{"a", "b", "c"}, Shares: []float64{0.5, 0.25, 0.25}}
	tally := measure(target, []float64{0, 0, 2, 2, 1}, []float64{1, 0, 0, 0.25, 0.75, 0, 0.375, 0.3125, 0.3125, 0.5, 0.25, 0.25, 0, 0.75, 0.25}).Tally
	expect(t, "{2 3 2} {2 3 1}", "%v %v", tally.At(0.6), tally.Counts(0))
	expect(t, "[{1 0.375 0} {4 0.75 0.5}]", "%v", tally.Calibration(2))
	expect(t, "[{2 0 2} {0 1 1}]", "%v", tally.Mistakes())
}

// The errors are spread evenly from 0 to 1, in order, so only an even sample has their quantiles.
func TestErrorsComeFromABoundedEvenSample(t *testing.T) {
	const rows = 3 * maxValues
	tally := NewTally(&features.Target{}, "")
	for row := range rows {
		tally.Add(5, []float64{5 + float64(row*(1-row%2*2))/rows}, 1)
	}
	expect(t, "[0.50 0.90] true", "%.2f %v", tally.Within(0.5, 0.9), tally.Kept() <= maxValues)
}
