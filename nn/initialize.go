package nn

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/random"
)

// A Distribution is what parameters are first drawn from.
type Distribution string

// The distributions.
const (
	FanIn   Distribution = "fan-in"  // uniform within ±1/√inputs, or ±√(6/inputs) for weights that feed an activation
	Normal  Distribution = "normal"  // mean 0, deviation 1
	Uniform Distribution = "uniform" // between 0 and 1
	Zero    Distribution = "zero"
)

// An Init says how to draw the first parameters.
type Init struct {
	Weights, Biases Distribution
	Scale           float64 // multiplies the weights
}

// Initialize returns weights that depend only on the network, init and seed.
func (n *Network) Initialize(init Init, seed uint64) []float32 {
	flat := NewVector[float32](n.size)
	for i, l := range n.Layers {
		stream := random.New(seed, random.Weights, uint64(i))
		fill := func(t Tensor, d Distribution, scale, spread float64) {
			bound := math.Sqrt(spread / float64(l.Weight.Columns))
			for row := range t.Rows {
				values := t.Row(flat, row)
				for j := range values {
					values[j] = float32(scale * d.draw(&stream, bound))
				}
			}
		}
		spread := 6.0 // keeps the variance from layer to layer behind a ReLU
		if i == len(n.Layers)-1 {
			spread = 1
		}
		fill(l.Weight, init.Weights, init.Scale, spread)
		fill(l.Bias, init.Biases, 1, 1)
	}

	// A number's embedding starts as a straight line, and bends only where the rows ask it to.
	stream := random.New(seed, random.Embedding)
	for row := range n.numbers.Rows {
		n.numbers.Row(flat, row)[0] = float32(FanIn.draw(&stream, math.Sqrt(3/float64(n.Embedding.NumberUnits))))
	}
	for row := range n.categories.Rows { // a value starts near 0, where an unknown one stays
		for j := range n.categories.Columns {
			n.categories.Row(flat, row)[j] = float32(FanIn.draw(&stream, 0.1))
		}
	}
	for j := range n.scale.Columns {
		flat[n.scale.Offset+j] = 1
	}
	return flat
}

func (d Distribution) draw(stream *random.Stream, bound float64) float64 {
	switch d {
	case FanIn:
		return 2 * bound * (stream.Uniform() - 0.5)
	case Normal:
		return stream.Normal()
	case Uniform:
		return stream.Uniform()
	}
	return 0
}
