package kernel

import "unsafe"

// portableProducts returns the products in plain Go, of float32 operands or of pairs.
func portableProducts(paired bool) (p Products) {
	multiply := func(t tileArgs) uint32 {
		for row := range t.rows {
			for panel := range t.count {
				*(*[Lanes]float32)(t.output(row, panel)) = t.sums(row, panel, paired)
			}
		}
		return 0
	}
	accumulate := func(t tileArgs) (peak uint32) {
		for row := range t.rows {
			for panel := range t.count {
				c := (*[Lanes]int32)(t.output(row, panel))
				for lane, sum := range t.sums(row, panel, paired) {
					peak = max(peak, RoundAndAdd(&c[lane], sum, t.scale))
				}
			}
		}
		return peak
	}
	for i := range p.tiles {
		p.tiles[i] = []tile{{1, multiply, accumulate}}
	}
	return p
}

func (t *tileArgs) output(row, panel int) unsafe.Pointer {
	return unsafe.Add(t.c, row*t.cRow+panel*t.cPanel)
}

// sums computes one vector of the product.
func (t *tileArgs) sums(row, panel int, paired bool) (sums [Lanes]float32) {
	for lane := range sums {
		sums[lane] = *(*float32)(unsafe.Add(t.bias, row*word))
	}
	for k := range t.depth {
		a := *(*float32)(unsafe.Add(t.a, row*t.aRow+k/Lanes*t.aGroup+k%Lanes*word))
		b := (*[Lanes]float32)(unsafe.Add(t.b, panel*t.bPanel+k*Lanes*word))
		if paired {
			addPairs(&sums, a, b)
			continue
		}
		for lane := range sums {
			if sum := float64(a)*float64(b[lane]) + float64(sums[lane]); mayRoundTwice(sum) {
				sums[lane] = fma32(a, b[lane], sums[lane])
			} else {
				sums[lane] = float32(sum)
			}
		}
	}
	return sums
}
