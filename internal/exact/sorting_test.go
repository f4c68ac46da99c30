package exact

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestByIsAStableSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	special := []float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, -5e-324}
	for _, draw := range []func() float64{
		r.NormFloat64,
		func() float64 { return float64(r.IntN(40) - 20) },
		func() float64 { return 1e9 + float64(r.IntN(3000))*0x1p-23 },
		func() float64 { return math.Float64frombits(r.Uint64()) },
		func() float64 { return special[r.IntN(len(special))] },
	} {
		for _, n := range []int{0, 1, 24, 25, 300, 5000} {
			keys, places := make([]float64, n), make([]int, n)
			for i := range keys {
				keys[i], places[i] = draw(), i
			}
			got := SortBy(places, func(i int) float64 { return keys[i] })
			if slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) }); !slices.Equal(got, places) {
				t.Fatalf("%d keys such as %v are out of order", n, keys[:min(n, 3)])
			}
		}
	}
}
