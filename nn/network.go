package nn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// An Activation is the function that follows a layer.
type Activation string

// Hidden layers take any of HiddenActivations. The last takes Softmax, Sigmoid or Linear.
const (
	ReLU    Activation = "relu"
	SiLU    Activation = "silu"
	ELU     Activation = "elu"
	Sigmoid Activation = "sigmoid"
	Tanh    Activation = "tanh"
	Softmax Activation = "softmax"
	Linear  Activation = "linear"
)

// HiddenActivations lists what may follow a hidden layer.
var HiddenActivations = []Activation{ReLU, SiLU, ELU, Sigmoid, Tanh}

// An Architecture describes a stack of dense layers.
type Architecture struct {
	Widths []int      `json:"widths"` // inputs first, outputs last
	Hidden Activation `json:"hidden"`
	Output Activation `json:"output"`

	// Embedding makes the last of the inputs.
	Embedding Embedding `json:"embedding,omitzero"`

	// InputScale multiplies each input by a learned factor, by which the network can mute a column as a whole.
	InputScale bool `json:"input_scale,omitempty"`
}

// MaxParameters keeps a network's weights, gradient and moments within 8 GiB.
const MaxParameters = 1 << 29

// A Network is an architecture and the place of each parameter in a flat
// slice. Weights, gradients and moments all share that layout.
type Network struct {
	Architecture
	Layers []Layer

	numbers, categories Tensor // of the embedding; these three have no rows where they are not used
	scale               Tensor

	tensors []Tensor
	size    int
}

// A Layer computes Weight·input + Bias.
type Layer struct {
	Weight Tensor // outputs × inputs
	Bias   Tensor // 1 × outputs
}

// A Tensor is a row-major view of a flat slice. Rows are padded to whole
// vectors with zeros, which training leaves zero.
type Tensor struct {
	Name                          string
	Role                          Role
	Offset, Rows, Columns, Stride int
	quantity                      int // its index in Tensors
}

// A Role is what a tensor does, which decides how it is updated.
type Role int

// The roles. Weights are matrices and decay. The others have one row and do not.
const (
	Weight Role = iota
	Bias
	Factor
)

// Row returns one row of the tensor within flat, without its padding.
func (t Tensor) Row(flat []float32, row int) []float32 {
	return flat[t.Offset+row*t.Stride:][:t.Columns]
}

func (t Tensor) end() int { return t.Offset + t.Rows*t.Stride }

const lanes = kernel.Lanes

// NewVector returns room for weights or their gradient, on huge pages if it is large.
func NewVector[T float32 | int32](n int) []T { return kernel.NewVector[T](n) }

// Padded rounds a length up to whole vectors, which is what [CPU.Add] takes.
func Padded(n int) int { return kernel.Vectors(n) * lanes }

// NewNetwork checks an architecture and lays it out.
func NewNetwork(a Architecture) (*Network, error) {
	switch {
	case len(a.Widths) < 2 || slices.Min(a.Widths) < 1:
		return nil, errors.New("a network needs inputs and outputs, and at least one unit in every layer")
	case !slices.Contains(HiddenActivations, a.Hidden):
		return nil, fmt.Errorf("%q is not an activation for hidden layers", a.Hidden)
	case a.Output != Softmax && a.Output != Sigmoid && a.Output != Linear:
		return nil, fmt.Errorf("%q is not an activation for outputs", a.Output)
	case !a.Embedding.fits(a.Widths[0]):
		return nil, errors.New("the embedding does not fit the inputs")
	}
	n, tooLarge := &Network{Architecture: a}, false
	place := func(name string, role Role, rows, columns int) Tensor {
		if rows == 0 {
			return Tensor{}
		}
		tooLarge = tooLarge || float64(n.size)+float64(rows)*(float64(columns)+lanes) > MaxParameters
		t := Tensor{name, role, n.size, rows, columns, Padded(columns), len(n.tensors)}
		n.size, n.tensors = t.end(), append(n.tensors, t)
		return t
	}
	for i, outputs := range a.Widths[1:] {
		name := fmt.Sprint("layers.", i)
		n.Layers = append(n.Layers, Layer{place(name+".weight", Weight, outputs, a.Widths[i]), place(name+".bias", Bias, 1, outputs)})
	}
	if e := a.Embedding; len(e.Bins) > 0 {
		n.numbers = place("embedding.numbers", Weight, len(e.Bins)*e.NumberUnits, 1+slices.Max(e.Bins))
	}
	n.categories = place("embedding.categories", Weight, a.Embedding.Values, a.Embedding.CategoryUnits)
	if a.InputScale {
		n.scale = place("input_scale", Factor, 1, n.Inputs())
	}
	if tooLarge {
		return nil, fmt.Errorf("widths %v make more than %d parameters", a.Widths, MaxParameters)
	}
	return n, nil
}

// Resembles reports whether two networks take the same cells and give the same kind of outputs, as an ensemble's must.
func (n *Network) Resembles(other *Network) bool {
	return n.givenInputs() == other.givenInputs() && n.Embedding.Values == other.Embedding.Values && n.Outputs() == other.Outputs() && n.Output == other.Output
}

// givenInputs counts those that the embedding does not make.
func (n *Network) givenInputs() int { return n.Inputs() - n.Embedding.Units() }

// layersEnd is where the other tensors begin.
func (n *Network) layersEnd() int { return n.Layers[len(n.Layers)-1].Bias.end() }

// learnsInputs reports whether the gradient flows on past the first layer.
func (n *Network) learnsInputs() bool { return len(n.tensors) > 2*len(n.Layers) }

// Inputs returns the width of the input.
func (n *Network) Inputs() int { return n.Widths[0] }

// Outputs returns the width of the last layer.
func (n *Network) Outputs() int { return n.Widths[len(n.Layers)] }

// Size returns the length of the flat slice, padding included.
func (n *Network) Size() int { return n.size }

// Parameters counts the values of all tensors.
func (n *Network) Parameters() (count int) {
	for _, t := range n.tensors {
		count += t.Rows * t.Columns
	}
	return count
}

// Tensors lists the flat slice in order: each layer's weight and bias, then what comes before the layers.
func (n *Network) Tensors() []Tensor { return n.tensors }
