package nn

import (
	"errors"
	"math"
	"math/bits"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// A Sum is the gradient and loss of some blocks, in integers.
type Sum struct {
	// Values has the layout of the weights, and then a vector that starts with the loss.
	Values []int32

	// Peaks holds, for each quantity, the float32 bits of the largest magnitude
	// in any one block. The quantities are the network's tensors, then the loss.
	Peaks []uint32
}

// LossSize is the length of [Sum.Loss].
const LossSize = lanes

// Loss returns the last of the values, which are all that [State.Advance] reads.
func (s Sum) Loss() []int32 { return s.Values[len(s.Values)-LossSize:] }

// Quantities returns the length of Sum.Peaks and of Scales.
func (n *Network) Quantities() int { return len(n.tensors) + 1 }

// SumSize returns the length of Sum.Values.
func (n *Network) SumSize() int { return n.size + lanes }

// NewSum returns an empty sum.
func (n *Network) NewSum() *Sum {
	return &Sum{NewVector[int32](n.SumSize()), make([]uint32, n.Quantities())}
}

// Add adds other to sum.
func (c *CPU) Add(sum, other *Sum) {
	c.kernels.AddInts(kernel.Vectors(len(sum.Values)), sum.Values, other.Values)
	raise(sum.Peaks, other.Peaks)
}

func raise(peaks, other []uint32) {
	for i, peak := range other {
		peaks[i] = max(peaks[i], peak)
	}
}

// Scales holds, for each quantity of a Sum, the power of two by which a block's
// values are multiplied before they are rounded.
type Scales []int32

const (
	// spareBits lets a quantity grow 16-fold from one step to the next before its sum could overflow.
	spareBits = 4

	// slackBits is how much precision a step may lose before it is repeated, so
	// long as that leaves leastBits. Thousands of blocks leave little to lose.
	slackBits, leastBits = 7, 12

	// These keep a scale, and its inverse over any count of rows, a normal float32.
	minScale, maxScale = -126, 80
)

func (s Scales) factor(quantity int) float32 {
	return math.Float32frombits(uint32(s[quantity]+127) << 23)
}

// infinity is the least peak that is not finite.
const infinity = 0xff << 23

// ErrDiverged reports a loss or gradient that is infinite or not a number.
var ErrDiverged = errors.New("the loss or its gradient is no longer finite")

// adapt reports whether a sum of this many blocks, with these peaks, neither
// overflowed nor lost much precision, and moves the scales towards the peaks.
// Peaks do not depend on scales, so a repeated step always fits.
func (s Scales) adapt(peaks []uint32, blocks int) (fits bool, err error) {
	room := 30 - int32(bits.Len(uint(blocks-1))) // for one block, if the sum is to stay within ±2^30
	slack := min(max(room-spareBits-leastBits, 1), slackBits)
	fits = true
	for i, peak := range peaks {
		if peak >= infinity {
			return false, ErrDiverged
		}
		if peak == 0 {
			continue
		}
		limit := room - (int32(peak>>23) - 126) // the peak is below 2^(exponent-126)
		ideal := min(max(limit-spareBits, minScale), maxScale)
		if s[i] > limit || s[i] < ideal-slack {
			fits, s[i] = false, ideal
		}
		// Rising slowly keeps room for a quantity that is large only now and then.
		s[i] = min(s[i]+1, ideal)
	}
	return fits, nil
}
