// Package random gives random numbers that are a pure function of their keys,
// with the same bits on every CPU. math/rand's normal deviates go through
// math.Log and math.Exp, which differ between CPUs.
package random

import (
	"math"
	"math/bits"

	"github.com/lockstep-train/lockstep/internal/exact"
)

// A Use keeps the streams of one seed apart. The values reach trained models.
type Use uint64

// The uses of a run's seed.
const (
	Weights Use = iota + 1
	Dropout
	Holdout
	Shard
	Epoch
	Sample
	Embedding
	Validation
	Member
)

// A Stream is a SplitMix64 generator.
type Stream uint64

// New returns the stream that belongs to a seed, a use and any further keys.
func New(seed uint64, use Use, keys ...uint64) Stream {
	s := Stream(seed).Fork(uint64(use))
	for _, key := range keys {
		s = s.Fork(key)
	}
	return s
}

// Fork returns a stream unrelated to s and to its forks by other keys.
func (s Stream) Fork(key uint64) Stream { return Stream(s.Uint64() ^ key*golden) }

// Mix folds x into a running hash.
func Mix(hash, x uint64) uint64 {
	high, low := bits.Mul64(hash^x^0xbf58476d1ce4e5b9, golden)
	return high ^ low
}

const golden = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio

// Uint64 returns 64 random bits.
func (s *Stream) Uint64() uint64 {
	*s += golden
	x := uint64(*s)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Below returns an integer in [0, n), with a bias of at most n/2^64.
func (s *Stream) Below(n int) int {
	high, _ := bits.Mul64(s.Uint64(), uint64(n))
	return int(high)
}

// Uniform returns a number in [0, 1).
func (s *Stream) Uniform() float64 { return float64(float64(s.Uint64()>>11) * 0x1p-53) }

// Normal returns a standard normal deviate, by Marsaglia's polar method.
// Conversions forbid the compiler to fuse products with sums.
func (s *Stream) Normal() float64 {
	for {
		x, y := 2*(s.Uniform()-0.5), 2*(s.Uniform()-0.5)
		if r := float64(x*x) + float64(y*y); r > 0 && r < 1 {
			return float64(x * math.Sqrt(-2*exact.Log(r)/r))
		}
	}
}

// Permute fills order with a random permutation of its indexes.
func (s *Stream) Permute(order []int32) {
	for i := range order {
		j := s.Below(i + 1)
		order[i] = order[j]
		order[j] = int32(i)
	}
}
