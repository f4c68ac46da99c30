package kernel

import "unsafe"

func portableTiles() (tiles [tileRows][]tile) {
	for i := range tiles {
		tiles[i] = []tile{{1, multiplyPortable, accumulatePortable}}
	}
	return tiles
}

func multiplyPortable(t tileArgs) uint32 {
	for row := range t.rows {
		for panel := range t.count {
			*(*[Lanes]float32)(t.output(row, panel)) = t.sums(row, panel)
		}
	}
	return 0
}

func accumulatePortable(t tileArgs) (peak uint32) {
	for row := range t.rows {
		for panel := range t.count {
			c := (*[Lanes]int32)(t.output(row, panel))
			for lane, sum := range t.sums(row, panel) {
				peak = max(peak, RoundAndAdd(&c[lane], sum, t.scale))
			}
		}
	}
	return peak
}

func (t *tileArgs) output(row, panel int) unsafe.Pointer {
	return unsafe.Add(t.c, row*t.cRow+panel*t.cPanel)
}

// sums computes one vector of the product.
func (t *tileArgs) sums(row, panel int) (sums [Lanes]float32) {
	for lane := range sums {
		sums[lane] = *(*float32)(unsafe.Add(t.bias, row*word))
	}
	for k := range t.depth {
		a := *(*float32)(unsafe.Add(t.a, row*t.aRow+k/Lanes*t.aGroup+k%Lanes*word))
		b := (*[Lanes]float32)(unsafe.Add(t.b, panel*t.bPanel+k*Lanes*word))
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
