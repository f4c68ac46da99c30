package kernel

// BF16 multiplies bfloat16 numbers and adds the products in float32.
//
// Its operands hold a pair in place of each float32, the first in the low half,
// so their Depth counts pairs and Transpose moves them as it does any others. A step
// along the depth is two fused multiply-adds, the second of each pair first.
type BF16 struct {
	Products
	pack func(dst, first, second []float32, vectors, step int, order *[2 * Lanes]uint16)
}

var portableBF16 = &BF16{portableProducts(true), packPortable}

// An order says which of two vectors' numbers each half of each lane gets.
var inTurn, sideBySide = func() (a, b [2 * Lanes]uint16) {
	for i := range uint16(2 * Lanes) {
		a[i], b[i] = i, i/2+i%2*Lanes
	}
	return a, b
}()

// Pair fills some vectors of dst, lane by lane, from as many of first and of second, which lie step apart.
func (k *BF16) Pair(dst, first, second []float32, vectors, step int) {
	last := Shape{vectors, 1, step}.last()
	_, _, _ = dst[vectors*Lanes-1], first[last], second[last]
	k.pack(dst, first, second, vectors, step, &sideBySide)
}

// Narrow fills some vectors of dst with pairs of neighbours from twice as many of src.
func (k *BF16) Narrow(dst, src []float32, vectors int) {
	_, _ = dst[vectors*Lanes-1], src[2*vectors*Lanes-1]
	k.pack(dst, src, src[Lanes:], vectors, 2*Lanes, &inTurn)
}

func packPortable(dst, first, second []float32, vectors, step int, order *[2 * Lanes]uint16) {
	for i := range vectors {
		both := [2][]float32{first[i*step:], second[i*step:]}
		half := func(n int) uint32 { return narrow(both[order[n]/Lanes][order[n]%Lanes]) }
		for lane := range Lanes {
			dst[i*Lanes+lane] = float(half(2*lane) | half(2*lane+1)<<16)
		}
	}
}

// narrow rounds to the nearest even bfloat16, and to 0 where that is below 2^-56. Every product
// is then a multiple of the least normal float32, so no CPU's way with subnormals can matter.
func narrow(x float32) uint32 {
	const least, quiet = (127 - 56) << 7, 1 << 6
	if x != x {
		return bits(x)>>16 | quiet
	}
	rounded := (bits(x) + 1<<15 - 1 + bits(x)>>16&1) >> 16
	if rounded&^(1<<15) < least {
		return 0
	}
	return rounded
}

// addPairs is one step of a product. Two bfloat16 numbers multiply exactly in float32, short of overflow.
func addPairs(sums *[Lanes]float32, a float32, b *[Lanes]float32) {
	const high = 0xffff0000
	first, second := float(bits(a)<<16), float(bits(a)&high)
	for lane, pair := range b {
		sums[lane] = sums[lane] + float32(second*float(bits(pair)&high)) + float32(first*float(bits(pair)<<16))
	}
}
