package exact

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestFunctionsAreCloseToMaths(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		x := r.NormFloat64() * math.Ldexp(1, r.IntN(14)-7)
		if y := math.Exp(x); math.Abs(Exp(x)/y-1) > 1e-8 || math.Abs(Log(y)-x) > 1e-10 {
			t.Fatalf("Exp(%g) is %g, and Log(%g) is %g", x, Exp(x), y, Log(y))
		}
	}
	if low, high := Exp(math.Inf(-1)), Exp(1e9); !(low > 0 && low < 1e-300 && high > 1e300 && high < math.Inf(1)) {
		t.Errorf("Exp ranges from %g to %g", low, high)
	}
}
