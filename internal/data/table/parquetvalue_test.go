package table

import (
	"math"
	"strconv"
	"testing"
)

func TestWidenReadsTheShortestSpelling(t *testing.T) {
	check := func(single float32) {
		want, err := strconv.ParseFloat(string(appendFloat(nil, float64(single), 32)), 64)
		if got := widen(single); err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%x becomes %v, want %v (%v)", single, got, want, err)
		}
	}
	for pattern := uint64(0); pattern < 1<<32; pattern += 20_011 {
		check(math.Float32frombits(uint32(pattern)))
	}
	for exponent := -30; exponent < 30; exponent++ {
		check(float32(math.Ldexp(1, exponent)))
		check(float32(math.Pow10(exponent)))
	}
}
