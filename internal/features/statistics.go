package features

import (
	"math"
	"slices"
)

// These figures reach the model, so they are summed in row order with no fused
// operations. gonum's depend on the CPU.

// moments returns the mean and standard deviation. It works in differences from
// the first value, so that large numbers that lie close together keep their digits.
func moments(x []float64) (mean, deviation float64) {
	n, shift, squares := float64(len(x)), 0.0, 0.0
	for _, v := range x {
		shift += v - x[0]
	}
	mean = x[0] + shift/n
	for _, v := range x {
		squares += float64((v - mean) * (v - mean))
	}
	return mean, math.Sqrt(squares / n)
}

// quantile returns the value nearest to i/n of the way through sorted.
func quantile(sorted []float64, i, n int) float64 {
	return sorted[min(len(sorted)*i/n, len(sorted)-1)]
}

// edges cuts sorted values into at most this many bins of equal count. It gives none for one bin, which adds nothing to the number itself.
func edges(sorted []float64, bins int) (edges []float64) {
	for i := range bins + 1 {
		edges = append(edges, quantile(sorted, i, bins))
	}
	if edges = slices.Compact(edges); len(edges) < 3 {
		return nil
	}
	return edges
}
