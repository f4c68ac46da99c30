package table

import (
	"math"
	"strconv"
)

// widen returns the number that a 32-bit float's shortest spelling is read as, so that 0.1 stays 0.1.
func widen(single float32) float64 {
	x := float64(single)
	// In this range x times any power tried is exact, so rounding it finds the nearest decimal of
	// that length. The first has at most six digits, and only one such can spell a given float.
	if size := math.Abs(x); size >= 1e-4 && size < 1e6 {
		_, exponent := math.Frexp(size)
		for places := max(5-exponent*1233>>12, 0); places <= 12; places++ { // 1233/4096 is log10(2)
			power := math.Pow10(places)
			whole := math.RoundToEven(x * power)
			if float32(whole/power) != single {
				continue
			}
			if math.Abs(whole-x*power) == 0.5 {
				break // two spellings are equally near
			}
			return whole / power
		}
	}
	var room [32]byte
	x, _ = strconv.ParseFloat(view(appendFloat(room[:0], x, 32)), 64) // it reads whatever is written, NaN and Inf too
	return x
}
