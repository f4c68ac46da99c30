package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// agree runs compute under every set from the same random source and requires the
// portable set's bits. compute returns whole buffers, gaps included, so a stray write shows too.
func agree(t *testing.T, compute func(s *Set, r *rand.Rand) []uint32) {
	t.Helper()
	want := compute(Portable, rand.New(rand.NewPCG(1, 2)))
	for _, s := range vectorSets() {
		t.Run(s.Name, func(t *testing.T) {
			if !s.Supported {
				t.Skipf("this CPU lacks %s", s.Name)
			}
			for i, got := range compute(s, rand.New(rand.NewPCG(1, 2))) {
				if got != want[i] {
					t.Fatalf("value %d is %#x (%g), portable gives %#x (%g)", i, got, float(got), want[i], float(want[i]))
				}
			}
		})
	}
}

func normals(r *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(r.NormFloat64())
	}
	return x
}

// awkward mixes magnitudes with the values that instruction sets tend to disagree on.
func awkward(r *rand.Rand, n int) []float32 {
	special := []float64{0, math.Copysign(0, -1), 1, -1, 1e-40, -1e-32, 3e38, math.Inf(1), math.Inf(-1), math.NaN()}
	x := normals(r, n)
	for i := range x {
		if x[i] *= float32(math.Ldexp(1, r.IntN(14)-7)); r.IntN(40) == 0 {
			x[i] = float32(special[r.IntN(len(special))])
		}
	}
	return x
}

func integers[T int32 | uint32](r *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(r.Uint32())
	}
	return x
}

// appendFloats treats every NaN as one: no NaN reaches a model.
func appendFloats(out []uint32, buffers ...[]float32) []uint32 {
	for _, x := range slices.Concat(buffers...) {
		if x != x {
			x = float32(math.NaN())
		}
		out = append(out, bits(x))
	}
	return out
}

func appendInts(out []uint32, x []int32) []uint32 {
	for _, v := range x {
		out = append(out, uint32(v))
	}
	return out
}

func TestLanewiseKernelsAgree(t *testing.T) {
	type buffers struct {
		Shape
		a, b, c, d, e []float32
		ints          []int32
		keys          []uint32
	}
	for name, run := range map[string]func(*Set, buffers){
		"Impute":             func(s *Set, v buffers) { s.Impute(v.Panels, v.a, v.b, 2.5) },
		"PiecewiseLinear":    func(s *Set, v buffers) { s.PiecewiseLinear(v.Shape, v.a, v.b, v.c, v.c[1:], 0.25, 2) },
		"ELU":                func(s *Set, v buffers) { s.ELU(v.Shape, v.a) },
		"ELUBack":            func(s *Set, v buffers) { s.ELUBack(v.Shape, v.a, v.b) },
		"SiLU":               func(s *Set, v buffers) { s.SiLU(v.Shape, v.a, v.b) },
		"Times":              func(s *Set, v buffers) { s.Times(v.Shape, v.a, v.b) },
		"Scale":              func(s *Set, v buffers) { s.Scale(v.Shape, v.a, v.b, v.c) },
		"Average":            func(s *Set, v buffers) { s.Average(v.Panels, v.a, v.b, 0.1) },
		"Clip":               func(s *Set, v buffers) { s.Clip(v.Shape, v.a, 1.0/9) },
		"ReLU":               func(s *Set, v buffers) { s.ReLU(v.Shape, v.a) },
		"Sigmoid":            func(s *Set, v buffers) { s.Sigmoid(v.Shape, v.a) },
		"Tanh":               func(s *Set, v buffers) { s.Tanh(v.Shape, v.a) },
		"Softmax":            func(s *Set, v buffers) { s.Softmax(v.Shape, v.a) },
		"ReLUBack":           func(s *Set, v buffers) { s.ReLUBack(v.Shape, v.a, v.b) },
		"SigmoidBack":        func(s *Set, v buffers) { s.SigmoidBack(v.Shape, v.a, v.b) },
		"TanhBack":           func(s *Set, v buffers) { s.TanhBack(v.Shape, v.a, v.b) },
		"SoftmaxBack":        func(s *Set, v buffers) { s.SoftmaxBack(v.Shape, v.a, v.b) },
		"CrossEntropy":       func(s *Set, v buffers) { s.CrossEntropy(v.Shape, v.a, v.b, v.c, v.d, v.e) },
		"BinaryCrossEntropy": func(s *Set, v buffers) { s.BinaryCrossEntropy(v.Shape, v.a, v.b, v.c, v.d, v.e) },
		"SquaredError":       func(s *Set, v buffers) { s.SquaredError(v.Shape, v.a, v.b, v.c, v.d, v.e) },
		"Dropout":            func(s *Set, v buffers) { s.Dropout(v.Shape, v.a, v.b, v.keys, 7, 1<<22, 4.0/3) },
		"AddInts":            func(s *Set, v buffers) { s.AddInts(v.Panels, v.ints, v.ints[v.Panels*Lanes:]) },
		"SGD":                func(s *Set, v buffers) { s.SGD(v.Panels, v.a, v.ints, 1e-9, 0.1, 0.99, v.b, 0.9) },
		"AdamW":              func(s *Set, v buffers) { s.AdamW(v.Panels, v.a, v.ints, 1e-9, 0.1, 0.99, v.b, 0.1, v.c, 0.05, 1e-8) },
	} {
		t.Run(name, func(t *testing.T) {
			agree(t, func(s *Set, r *rand.Rand) (out []uint32) {
				for range 30 {
					shape := Shape{Panels: 1 + r.IntN(4), Units: 1 + r.IntN(9)}
					shape.Stride = (shape.Units + 1) * Lanes
					n := shape.Panels * shape.Stride
					v := buffers{shape, awkward(r, n), awkward(r, n), awkward(r, n), awkward(r, n), awkward(r, n), integers[int32](r, n), integers[uint32](r, n)}
					run(s, v)
					out = appendInts(appendFloats(out, v.a, v.b, v.c, v.d, v.e), v.ints)
				}
				return out
			})
		})
	}
}

func randomProduct(r *rand.Rand, rows, panels int) *Product {
	p := &Product{Rows: rows, Depth: 1 + r.IntN(50), Panels: panels}
	p.ARow, p.AGroup, p.BPanel = p.Depth+r.IntN(3), Lanes, (p.Depth+r.IntN(2))*Lanes
	if r.IntN(2) == 0 {
		p.ARow, p.AGroup = Lanes, (rows+r.IntN(2))*Lanes
	}
	p.A, p.B = normals(r, rows*p.ARow+Vectors(p.Depth)*p.AGroup), normals(r, panels*p.BPanel)
	return p
}

func TestProductsAgreeOnEveryTile(t *testing.T) {
	agree(t, func(s *Set, r *rand.Rand) (out []uint32) {
		for rows := 1; rows <= 2*tileRows+1; rows++ {
			for panels := 1; panels <= 11; panels++ {
				p := randomProduct(r, rows, panels)
				c, sums := normals(r, (rows+1)*panels*Lanes), integers[int32](r, rows*(panels+1)*Lanes)
				s.Multiply(c, (rows+1)*Lanes, normals(r, rows), p)
				peak := s.Accumulate(sums, (panels+1)*Lanes, 1<<20, p)
				out = appendInts(appendFloats(append(out, peak), c), sums)
			}
		}
		return out
	})
}

func TestKernelsAcrossLanesAgree(t *testing.T) {
	agree(t, func(s *Set, r *rand.Rand) (out []uint32) {
		for n := 1; n < 20; n++ {
			src, dst, sums := normals(r, 16*17*n), normals(r, 16*19*n), integers[int32](r, n+1)
			s.Transpose(dst, Walk{Row: 18, Block: 16 * 19}, src, Walk{Row: 17 * n, Block: 16}, n)
			peak := s.SumRows(Shape{1 + n%5, n, (n + 1) * Lanes}, sums, src, 1<<20)
			out = appendInts(appendFloats(append(out, peak), dst), sums)
		}
		return out
	})
}

func TestProductMatchesGonum(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		p := randomProduct(r, 1+r.IntN(20), 1+r.IntN(5))
		a, b := mat.NewDense(p.Rows, p.Depth, nil), mat.NewDense(p.Depth, p.Panels*Lanes, nil)
		a.Apply(func(i, k int, _ float64) float64 { return float64(p.A[i*p.ARow+k/Lanes*p.AGroup+k%Lanes]) }, a)
		b.Apply(func(k, j int, _ float64) float64 { return float64(p.B[j/Lanes*p.BPanel+k*Lanes+j%Lanes]) }, b)
		var want mat.Dense
		want.Mul(a, b)

		c, sums := make([]float32, p.Rows*p.Panels*Lanes), make([]int32, p.Rows*p.Panels*Lanes)
		Portable.Multiply(c, p.Rows*Lanes, nil, p)
		peak := float(Portable.Accumulate(sums, p.Panels*Lanes, 1<<20, p))
		for at, sum := range sums {
			i, j := at/(p.Panels*Lanes), at%(p.Panels*Lanes)
			got := float64(c[j/Lanes*p.Rows*Lanes+i*Lanes+j%Lanes])
			if w := want.At(i, j); math.Abs(got-w) > 2e-5 || math.Abs(float64(sum)/(1<<20)-w) > 2e-5 {
				t.Fatalf("output (%d, %d) is %g and %d/2^20, want %g", i, j, got, sum, w)
			}
		}
		if w := max(mat.Max(&want), -mat.Min(&want)); math.Abs(float64(peak)-w) > 2e-5 {
			t.Fatalf("peak %g, want %g", peak, w)
		}
	}
}

func TestPeakReportsNaN(t *testing.T) {
	agree(t, func(s *Set, r *rand.Rand) []uint32 {
		p := randomProduct(r, 7, 3)
		p.B[5] = float32(math.NaN())
		peaks := []float32{
			float(s.Accumulate(make([]int32, 7*3*Lanes), 3*Lanes, 1, p)),
			float(s.SumRows(Shape{1, 1, Lanes}, make([]int32, 1), p.B, 1)),
		}
		if peaks[0] == peaks[0] || peaks[1] == peaks[1] {
			t.Errorf("%s: peaks %v, want NaN", s.Name, peaks)
		}
		return appendFloats(nil, peaks)
	})
}

func TestActivationsAreAccurate(t *testing.T) {
	const n = 4096
	for name, c := range map[string]struct {
		kernel func(Shape, []float32)
		want   func(float64) float64
	}{
		"sigmoid": {Portable.Sigmoid, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }},
		"tanh":    {Portable.Tanh, math.Tanh},
	} {
		x := make([]float32, n)
		for i := range x {
			x[i] = float32(39 * math.Pow(float64(2*i-n)/n, 3))
		}
		y := slices.Clone(x)
		c.kernel(Shape{1, n / Lanes, n}, y)
		for i := range x {
			if want := c.want(float64(x[i])); math.Abs(float64(y[i])-want) > 3e-7*math.Abs(want) {
				t.Fatalf("%s(%g) = %g, want %g", name, x[i], y[i], want)
			}
		}
	}
}

// The operands put the float64 sum exactly on a float32 tie that the true sum just misses.
func TestFMARoundsOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	traps := 0
	for range 5000 {
		e, u := r.IntN(200)-150, float64(1+r.IntN(100))*0x1p-23
		a, b := float32(math.Ldexp(1+u, e/2-12)), float32(math.Ldexp(1-u, e-e/2-12)*float64(1-2*r.IntN(2)))
		c := float32(math.Ldexp(1+r.Float64(), e))
		if e < -126 {
			a, b = float32(math.Ldexp(1+u, -75)), float32(math.Ldexp(1-u, -75))
		}
		exact := new(big.Float).SetPrec(500).SetFloat64(float64(a) * float64(b))
		want, _ := exact.Add(exact, big.NewFloat(float64(c))).Float32()
		if got := fma32(a, b, c); got != want {
			t.Fatalf("fma32(%x, %x, %x) = %x, want %x", a, b, c, got, want)
		}
		if sum := float64(a)*float64(b) + float64(c); float32(sum) != want {
			if traps++; !mayRoundTwice(sum) {
				t.Fatalf("%x·%x+%x rounds twice unnoticed", a, b, c)
			}
		}
	}
	if traps < 500 {
		t.Fatalf("only %d cases round differently through float64", traps)
	}
}

func TestShortBuffersPanic(t *testing.T) {
	s, x := Sets[slices.IndexFunc(Sets, func(s *Set) bool { return s.Supported })], make([]float32, 31)
	for name, call := range map[string]func(){
		"short":     func() { s.ReLU(Shape{1, 2, 32}, x) },
		"no units":  func() { s.ReLU(Shape{2, 0, 16}, x) },
		"no panels": func() { s.AddInts(0, make([]int32, 16), make([]int32, 16)) },
		"product":   func() { s.Multiply(x, 16, nil, &Product{1, 2, 1, x, 2, 16, x, 32}) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}
