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

// quartiles sorts x and returns the values nearest to its quarter points.
func quartiles(x []float64) (lower, median, upper float64) {
	slices.Sort(x)
	return x[len(x)/4], x[len(x)/2], x[3*len(x)/4]
}
