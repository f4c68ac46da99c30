// Package reference is backpropagation as a textbook writes it, in float64 on
// gonum. Tests hold nn to it, so it shares no code with nn.
package reference

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Network names its activations and loss as nn does.
type Network struct {
	Widths               []int
	Hidden, Output, Loss string

	// Masks, if set, multiply each hidden layer's outputs (rows × units): dropout.
	Masks []*mat.Dense

	// Weights, if set, multiply each row's loss.
	Weights []float64
}

// layers views parameters, which hold each layer's weights (outputs × inputs) and then its biases.
func (n Network) layers(parameters []float64) (weights []*mat.Dense, biases [][]float64) {
	for i, outputs := range n.Widths[1:] {
		size := outputs * n.Widths[i]
		weights = append(weights, mat.NewDense(outputs, n.Widths[i], parameters[:size]))
		biases = append(biases, parameters[size:size+outputs])
		parameters = parameters[size+outputs:]
	}
	return weights, biases
}

// Gradient returns the outputs for the rows of x, the mean loss against
// targets, and its gradient in parameters. A target is the single output's
// value, or the index of the output that should be 1.
func (n Network) Gradient(parameters []float64, x *mat.Dense, targets []float64) (outputs *mat.Dense, loss float64, gradient []float64) {
	weights, biases := n.layers(parameters)
	last := len(weights) - 1
	inputs, sums, activated := []*mat.Dense{x}, []*mat.Dense(nil), []*mat.Dense(nil)
	for i, w := range weights {
		activation, y := n.Hidden, new(mat.Dense)
		if i == last {
			activation = n.Output
		}
		y.Mul(inputs[i], w.T())
		for row := range targets {
			floats.Add(y.RawRowView(row), biases[i])
		}
		sums = append(sums, mat.DenseCopyOf(y))
		for row := range targets {
			activate(activation, y.RawRowView(row))
		}
		activated, inputs = append(activated, y), append(inputs, n.masked(i, y))
	}

	outputs = activated[last]
	delta := mat.NewDense(len(targets), n.Widths[last+1], nil)
	for row, target := range targets {
		weight := 1.0
		if n.Weights != nil {
			weight = n.Weights[row]
		}
		loss += weight * n.measure(delta.RawRowView(row), outputs.RawRowView(row), target)
		floats.Scale(weight, delta.RawRowView(row))
	}

	gradient = make([]float64, len(parameters))
	dWeights, dBiases := n.layers(gradient)
	for i, activation := last, n.Output; i >= 0; i, activation = i-1, n.Hidden {
		delta = n.masked(i, delta)
		for row := range targets {
			chain(activation, delta.RawRowView(row), sums[i].RawRowView(row), activated[i].RawRowView(row))
			floats.Add(dBiases[i], delta.RawRowView(row))
		}
		dWeights[i].Mul(delta.T(), inputs[i])
		if i > 0 {
			below := new(mat.Dense)
			below.Mul(delta, weights[i])
			delta = below
		}
	}
	floats.Scale(1/float64(len(targets)), gradient)
	return outputs, loss / float64(len(targets)), gradient
}

func (n Network) masked(layer int, m *mat.Dense) *mat.Dense {
	if layer >= len(n.Masks) {
		return m
	}
	product := new(mat.Dense)
	product.MulElem(m, n.Masks[layer])
	return product
}

// measure returns one row's loss and sets delta to its gradient in the outputs y.
func (n Network) measure(delta, y []float64, target float64) (loss float64) {
	for i, p := range y {
		t := 0.0
		if len(y) == 1 {
			t = target
		} else if i == int(target) {
			t = 1
		}
		switch n.Loss {
		case "cross-entropy":
			loss, delta[i] = loss-t*math.Log(p), -t/p
		case "binary-cross-entropy":
			loss, delta[i] = loss-t*math.Log(p)-(1-t)*math.Log(1-p), (1-t)/(1-p)-t/p
		default:
			loss, delta[i] = loss+(p-t)*(p-t)/2, p-t
		}
	}
	return loss
}

func activate(activation string, z []float64) {
	total := 0.0
	if activation == "softmax" {
		total = floats.LogSumExp(z)
	}
	for i, v := range z {
		switch activation {
		case "relu":
			z[i] = max(v, 0)
		case "silu":
			z[i] = v / (1 + math.Exp(-v))
		case "elu":
			z[i] = max(v, 0) + math.Expm1(min(v, 0))
		case "sigmoid":
			z[i] = 1 / (1 + math.Exp(-v))
		case "tanh":
			z[i] = math.Tanh(v)
		case "softmax":
			z[i] = math.Exp(v - total)
		}
	}
}

// chain takes delta from an activation's outputs y to its inputs z.
func chain(activation string, delta, z, y []float64) {
	dot := floats.Dot(delta, y)
	for i, v := range y {
		switch activation {
		case "relu":
			if v == 0 {
				delta[i] = 0
			}
		case "silu":
			e := math.Exp(-z[i])
			delta[i] *= (1 + e + z[i]*e) / ((1 + e) * (1 + e))
		case "elu":
			delta[i] *= math.Exp(min(z[i], 0))
		case "sigmoid":
			delta[i] *= v * (1 - v)
		case "tanh":
			delta[i] *= 1 - v*v
		case "softmax":
			delta[i] = v * (delta[i] - dot)
		}
	}
}
