package main

import "math"

// expLimit bounds the argument of exp. e^-40 is far below float32's resolution
// beside 1, yet far enough above the subnormals that gradients stay normal.
const expLimit = 40

func (p *program) abs(x value) value    { return p.do("and", x, p.bits(1<<31-1)) }
func (p *program) negate(x value) value { return p.do("xor", x, p.bits(1<<31)) }

// clamp bounds x to ±limit and lets NaN through, so that divergence is seen.
func (p *program) clamp(x value, limit float32) value {
	return p.do("lesser", p.number(limit), p.do("greater", p.number(-limit), x))
}

// polynomial evaluates coefficients, highest power first, by Horner's rule.
func (p *program) polynomial(x value, coefficients ...float32) value {
	y := p.number(coefficients[0])
	for _, c := range coefficients[1:] {
		y = p.fma(y, x, p.number(c))
	}
	return y
}

// expParts splits e^x into power·(1+rest), where power is a power of two.
func (p *program) expParts(x value) (power, rest value) {
	const (
		round  = 3 << 22         // adding it leaves the nearest integer in the low bits
		ln2Top = 22713.0 / 32768 // short, so that its product with that integer is exact
	)
	x = p.clamp(x, expLimit)
	shifted := p.fma(x, p.number(math.Log2E), p.number(round))
	n := p.sub(shifted, p.number(round))
	r := p.fma(n, p.number(ln2Top-math.Ln2), p.fma(n, p.number(-ln2Top), x))
	series := p.polynomial(r, 1.0/5040, 1.0/720, 1.0/120, 1.0/24, 1.0/6, 1.0/2, 1)
	return p.do("addInt", p.shift("shiftLeft", shifted, 23), p.number(1)), p.mul(series, r)
}

func (p *program) exp(x value) value {
	power, rest := p.expParts(x)
	return p.fma(power, rest, power)
}

func (p *program) sigmoid(x value) value {
	return p.div(p.number(1), p.add(p.exp(p.negate(x)), p.number(1)))
}

// expLessOne keeps its precision near zero.
func (p *program) expLessOne(x value) value {
	power, rest := p.expParts(x)
	return p.fma(power, rest, p.sub(power, p.number(1)))
}

func (p *program) tanh(x value) value {
	e := p.expLessOne(p.add(x, x))
	return p.div(e, p.add(e, p.number(2)))
}

// log takes x ≥ 1 as m·2^n with m near 1, and sums the series of 2·atanh((m-1)/(m+1)).
func (p *program) log(x value) value {
	n := p.shift("shiftRight", p.do("subInt", x, p.number(math.Sqrt2/2)), 23)
	m := p.do("subInt", x, p.shift("shiftLeft", n, 23))
	s := p.div(p.sub(m, p.number(1)), p.add(m, p.number(1)))
	series := p.polynomial(p.mul(s, s), 2.0/9, 2.0/7, 2.0/5, 2.0/3, 2)
	return p.fma(p.do("toFloat", n), p.number(math.Ln2), p.mul(series, s))
}

// uniform hashes a counter to a whole number below 2^24, as a float.
func (p *program) uniform(h value) value {
	for _, odd := range []uint32{0x85ebca6b, 0xc2b2ae35} {
		h = p.do("mulInt", p.do("xor", h, p.shift("shiftRight", h, 15)), p.bits(odd))
	}
	return p.do("toFloat", p.shift("shiftRight", h, 8))
}

// flush zeroes a value that is decaying towards the subnormals, which are a
// hundred times slower on some CPUs.
func (p *program) flush(x value) value {
	return p.do("zeroIfLess", p.abs(x), p.number(1e-30), x)
}

// negligible zeroes an activation or slope so small that its products with gradients could be subnormal.
func (p *program) negligible(x value) value {
	return p.do("zeroIfLess", p.abs(x), p.number(1e-7), x)
}
