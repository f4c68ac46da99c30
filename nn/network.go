package nn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// An Activation is the function that follows a layer.
type Activation string

// Hidden layers take ReLU, Sigmoid or Tanh. The last takes Softmax, Sigmoid or Linear.
const (
	ReLU    Activation = "relu"
	Sigmoid Activation = "sigmoid"
	Tanh    Activation = "tanh"
	Softmax Activation = "softmax"
	Linear  Activation = "linear"
)

// An Architecture describes a stack of dense layers.
type Architecture struct {
	Widths []int      `json:"widths"` // inputs first, outputs last
	Hidden Activation `json:"hidden"`
	Output Activation `json:"output"`
}

// MaxParameters keeps a network's weights, gradient and moments within 8 GiB.
const MaxParameters = 1 << 29

// A Network is an architecture and the place of each parameter in a flat
// slice. Weights, gradients and moments all share that layout.
type Network struct {
	Architecture
	Layers []Layer
	size   int
}

// A Layer computes Weight·input + Bias.
type Layer struct {
	Weight Tensor // outputs × inputs
	Bias   Tensor // 1 × outputs
}

// A Tensor is a row-major view of a flat slice. Rows are padded to whole
// vectors with zeros, which training leaves zero.
type Tensor struct {
	Offset, Rows, Columns, Stride int
}

// Row returns one row of the tensor within flat, without its padding.
func (t Tensor) Row(flat []float32, row int) []float32 {
	return flat[t.Offset+row*t.Stride:][:t.Columns]
}

func (t Tensor) end() int { return t.Offset + t.Rows*t.Stride }

const lanes = kernel.Lanes

func padded(n int) int { return kernel.Vectors(n) * lanes }

// NewNetwork checks an architecture and lays it out.
func NewNetwork(a Architecture) (*Network, error) {
	switch {
	case len(a.Widths) < 2 || slices.Min(a.Widths) < 1:
		return nil, errors.New("a network needs inputs and outputs, and at least one unit in every layer")
	case a.Hidden != ReLU && a.Hidden != Sigmoid && a.Hidden != Tanh:
		return nil, fmt.Errorf("%q is not an activation for hidden layers", a.Hidden)
	case a.Output != Softmax && a.Output != Sigmoid && a.Output != Linear:
		return nil, fmt.Errorf("%q is not an activation for outputs", a.Output)
	}
	n := &Network{Architecture: a}
	place := func(rows, columns int) Tensor {
		t := Tensor{n.size, rows, columns, padded(columns)}
		n.size = t.end()
		return t
	}
	for i, outputs := range a.Widths[1:] {
		inputs := a.Widths[i]
		if float64(n.size)+float64(outputs)*(float64(inputs)+lanes) > MaxParameters {
			return nil, fmt.Errorf("widths %v make more than %d parameters", a.Widths, MaxParameters)
		}
		n.Layers = append(n.Layers, Layer{place(outputs, inputs), place(1, outputs)})
	}
	return n, nil
}

// Inputs returns the width of the input.
func (n *Network) Inputs() int { return n.Widths[0] }

// Outputs returns the width of the last layer.
func (n *Network) Outputs() int { return n.Widths[len(n.Layers)] }

// Size returns the length of the flat slice, padding included.
func (n *Network) Size() int { return n.size }

// Parameters counts the weights and biases.
func (n *Network) Parameters() (count int) {
	for _, l := range n.Layers {
		count += l.Weight.Rows * (l.Weight.Columns + 1)
	}
	return count
}

// Tensors returns each layer's weight and then its bias, in the order of the flat slice.
func (n *Network) Tensors() (tensors []Tensor) {
	for _, l := range n.Layers {
		tensors = append(tensors, l.Weight, l.Bias)
	}
	return tensors
}
