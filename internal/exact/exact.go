// Package exact has the functions that must give the same bits on every CPU,
// which math's Exp and Log do not. Here, as wherever a float64 reaches a model,
// a conversion around each product forbids the compiler to fuse it with a sum.
package exact

import "math"

// Log sums the series of 2·atanh((m-1)/(m+1)) for the mantissa m of a positive x.
func Log(x float64) float64 {
	m, exponent := math.Frexp(x)
	s, series := (m-1)/(m+1), 0.0
	for i := len(logSeries) - 1; i >= 0; i-- {
		series = float64(series*s*s) + logSeries[i]
	}
	return float64(series*s) + float64(float64(exponent)*math.Ln2)
}

// |s| ≤ 1/3, so the next term is below 1e-11.
var logSeries = [...]float64{2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21}

// Exp is good to 1e-8 of its value. It holds x within ±700, so the result is a positive, normal number.
func Exp(x float64) float64 {
	if math.Abs(x) > 700 {
		x = math.Copysign(700, x)
	}
	n := math.Floor(float64(x*math.Log2E) + 0.5)
	r := x - float64(n*math.Ln2)
	series := float64((float64((float64(1.0/5040*r)+1.0/720)*r) + 1.0/120) * r)
	series = float64((float64((series+1.0/24)*r) + 1.0/6) * r)
	series = float64((float64((series+1.0/2)*r)+1)*r) + 1
	return float64(series * math.Float64frombits(uint64(int64(n)+1023)<<52))
}

// CeilDiv divides a by a positive b, and rounds up. a must be above -b.
func CeilDiv(a, b int) int { return (a + b - 1) / b }
