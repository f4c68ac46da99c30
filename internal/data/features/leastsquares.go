package features

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/parallel"
)

// leastSquares returns the weights of the columns that best give y, over the rows that are not skipped.
// They reach the model, so it sums in row order with no fused operations. gonum's results depend on the CPU.
func leastSquares(columns [][]float64, y []float64, skipped []bool) []float64 {
	n, all := len(columns), slices.Concat(columns, [][]float64{y})
	normal := make([][]float64, n) // the upper triangle of the normal equations, and their right side
	parallel.For(n, func(i int) {
		normal[i] = make([]float64, n+1)
		for j := i; j <= n; j++ {
			sum, other := 0.0, all[j]
			for row, x := range columns[i] {
				if skipped == nil || !skipped[row] {
					sum += float64(x * other[row])
				}
			}
			normal[i][j] = sum
		}
		const ridge = 1e-10 // lets equal or empty columns share a weight
		normal[i][i] += float64(ridge * (normal[i][i] + 1))
	})
	for i, pivot := range normal {
		for j := i + 1; j < n; j++ {
			factor := pivot[j] / pivot[i]
			for k := j; k <= n; k++ {
				normal[j][k] -= float64(factor * pivot[k])
			}
		}
	}
	weights := make([]float64, n)
	for i := n - 1; i >= 0; i-- {
		rest := normal[i][n]
		for j := i + 1; j < n; j++ {
			rest -= float64(normal[i][j] * weights[j])
		}
		weights[i] = rest / normal[i][i]
	}
	return weights
}
