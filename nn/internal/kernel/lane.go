package kernel

import "math"

// These are the operations of the generator's language, on the 32 bits of one
// lane. Each matches one vector instruction, NaN and signed zero included.

func float(a uint32) float32 { return math.Float32frombits(a) }
func bits(x float32) uint32  { return math.Float32bits(x) }

func add(a, b uint32) uint32 { return bits(float(a) + float(b)) }
func sub(a, b uint32) uint32 { return bits(float(a) - float(b)) }
func div(a, b uint32) uint32 { return bits(float(a) / float(b)) }
func sqrt(a uint32) uint32   { return bits(float32(math.Sqrt(float64(float(a))))) }

// The conversion forbids the compiler to fuse the product with a later sum.
func mul(a, b uint32) uint32 { return bits(float32(float(a) * float(b))) }

func fma(a, b, c uint32) uint32 { return bits(fma32(float(a), float(b), float(c))) }

func greater(a, b uint32) uint32 {
	if float(a) > float(b) {
		return a
	}
	return b
}

func lesser(a, b uint32) uint32 {
	if float(a) < float(b) {
		return a
	}
	return b
}

func zeroIfLess(a, b, x uint32) uint32 {
	if float(a) < float(b) {
		return 0
	}
	return x
}

func and(a, b uint32) uint32        { return a & b }
func xor(a, b uint32) uint32        { return a ^ b }
func addInt(a, b uint32) uint32     { return a + b }
func subInt(a, b uint32) uint32     { return a - b }
func mulInt(a, b uint32) uint32     { return a * b }
func shiftLeft(a, n uint32) uint32  { return a << n }
func shiftRight(a, n uint32) uint32 { return a >> n }
func toFloat(a uint32) uint32       { return bits(float32(int32(a))) }

// fma32 is a·b+c rounded once. The product is exact in float64, but the sum
// would be rounded twice, so an inexact sum is first made odd, which keeps it
// off float32's ties and on the true value's side of them.
func fma32(a, b, c float32) float32 {
	product, addend := float64(a)*float64(b), float64(c)
	sum := product + addend
	pattern := math.Float64bits(sum)
	part := sum - product
	if lost := (product - (sum - part)) + (addend - part); math.Abs(lost) > 0 && pattern&1 == 0 {
		if (lost > 0) == (sum > 0) {
			pattern++
		} else {
			pattern--
		}
	}
	return float32(math.Float64frombits(pattern))
}

// mayRoundTwice reports whether narrowing sum could differ from fma32: it lies
// on a tie between two float32 values, or among their subnormals.
func mayRoundTwice(sum float64) bool {
	const smallestNormal = (1023 - 126) << 52
	pattern := math.Float64bits(sum)
	return pattern<<35 == 1<<63 || pattern<<1-1 < smallestNormal<<1
}

// RoundAndAdd adds x·scale, rounded to the nearest even integer, to sum and
// returns the bits of |x|. Where that overflows, sum is meaningless.
func RoundAndAdd(sum *int32, x, scale float32) uint32 {
	*sum += int32(math.RoundToEven(float64(float32(x * scale))))
	return bits(x) &^ (1 << 31)
}
