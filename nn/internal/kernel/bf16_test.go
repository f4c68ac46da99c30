package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

// eachBF16 runs a test on the sets that have BF16, the portable one included.
func eachBF16(t *testing.T, test func(*testing.T, *BF16)) {
	for _, s := range Sets {
		t.Run(s.Name, func(t *testing.T) {
			if s.BF16 == nil {
				t.Skipf("%s lacks BF16 on this CPU", s.Name)
			}
			test(t, s.BF16)
		})
	}
}

func TestPairsRoundToNearestEven(t *testing.T) {
	cases := [Lanes][2]float32{
		{1, 1}, {1 + 0x1p-8, 1}, {1 + 0x1p-8 + 0x1p-23, 1 + 0x1p-7}, {1 + 0x3p-8, 1 + 0x1p-6}, {-2 + 0x1p-9, -2},
		{0x1p-56, 0x1p-56}, {-0x1.ffp-57, -0x1p-56}, {0x1.fep-57, 0}, {-1e-40, 0}, {math.MaxFloat32, float32(math.Inf(1))},
	}
	eachBF16(t, func(t *testing.T, k *BF16) {
		var src [2 * Lanes]float32
		for lane, c := range cases {
			src[lane], src[Lanes+lane] = c[0], float32(lane)
		}
		src[Lanes-1] = float(1<<31 - 1) // a NaN that a carry would turn into zero
		var paired, narrowed [Lanes]float32
		k.Pair(paired[:], src[:], src[Lanes:], 1, Lanes)
		k.Narrow(narrowed[:], src[:], 1)
		for lane, c := range cases {
			first, second := float(bits(paired[lane])<<16), float(bits(paired[lane])>>16<<16)
			if neighbour := float(bits(narrowed[lane/2]) >> (lane % 2 * 16) << 16); bits(neighbour) != bits(first) || second != float32(lane) {
				t.Errorf("lane %d: Pair gives %g and %g, and Narrow %g", lane, first, second, neighbour)
			}
			if isNaN := first != first; isNaN != (lane == Lanes-1) || !isNaN && bits(first) != bits(c[1]) {
				t.Errorf("%x becomes %x, want %x", src[lane], first, c[1])
			}
		}
	})
}

func TestBF16AgreesOnEveryTile(t *testing.T) {
	compute := func(k *BF16) (out []uint32) {
		r := rand.New(rand.NewPCG(1, 2))
		pairs := func(n int, size float32) []float32 {
			x, dst := normals(r, 3*Vectors(n)*Lanes), make([]float32, Vectors(n)*Lanes)
			for i := range x {
				x[i] *= size * float32(math.Ldexp(1, r.IntN(10)-9))
			}
			k.Pair(dst, x, x[Lanes:], Vectors(n), 3*Lanes)
			return dst
		}
		for rows := 1; rows <= 2*tileRows+1; rows++ {
			for panels := 1; panels <= 7; panels++ {
				p, size := randomProduct(r, rows, panels), []float32{1, 1, 0x1p-50}[r.IntN(3)]
				p.A, p.B = pairs(len(p.A), size), pairs(len(p.B), size)
				c, sums := normals(r, (rows+1)*panels*Lanes), integers[int32](r, rows*(panels+1)*Lanes)
				k.Multiply(c, (rows+1)*Lanes, normals(r, rows), p)
				peak := k.Accumulate(sums, (panels+1)*Lanes, 1<<20, p)
				out = appendInts(appendFloats(append(out, peak), c), sums)
			}
		}
		return out
	}
	want := compute(portableBF16)
	eachBF16(t, func(t *testing.T, k *BF16) {
		for i, got := range compute(k) {
			if got != want[i] {
				t.Fatalf("value %d is %#x, portable gives %#x", i, got, want[i])
			}
		}
	})
}
