package random

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestNormalHasStandardMoments(t *testing.T) {
	s, x := New(1, Weights), make([]float64, 100_000)
	for i := range x {
		x[i] = s.Normal()
	}
	mean, deviation := stat.MeanStdDev(x, nil)
	if kurtosis := stat.ExKurtosis(x, nil); math.Abs(mean) > 0.01 || math.Abs(deviation-1) > 0.01 || math.Abs(kurtosis) > 0.05 {
		t.Errorf("mean %g, deviation %g, excess kurtosis %g", mean, deviation, kurtosis)
	}
}

func TestEveryPermutationIsAsLikely(t *testing.T) {
	seen := map[[3]int32]int{}
	for key := range uint64(6000) {
		var order [3]int32
		s := New(0, Epoch, key)
		s.Permute(order[:])
		seen[order]++
	}
	for order, count := range seen {
		if !slices.Equal(slices.Sorted(slices.Values(order[:])), []int32{0, 1, 2}) || count < 900 || count > 1100 {
			t.Errorf("%v came %d times in 6000", order, count)
		}
	}
}
