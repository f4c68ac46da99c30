package onnx

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/onnx/v1"
)

// values returns a tensor without its padding, and its width.
func values(n nn.Trained, name string) (flat []float32, columns int) {
	t := n.Tensors()[slices.IndexFunc(n.Tensors(), func(t nn.Tensor) bool { return t.Name == name })]
	for row := range t.Rows {
		flat = append(flat, t.Row(n.Weights, row)...)
	}
	return flat, t.Columns
}

// network returns the last layer's sums.
func (g *graph) network(n nn.Trained, p prepared) string {
	parts := slices.Clone(p.given)
	if len(n.Embedding.Bins) > 0 {
		parts = append(parts, g.embedNumbers(n, p.fields))
	}
	if p.lookups != nil {
		parts = append(parts, g.embedCategories(n, p.lookups)...)
	}
	x := g.concat(parts...)
	if n.InputScale {
		factors, _ := values(n, "input_scale")
		x = g.do("Mul", x, vector(g, factors...))
	}
	for i, layer := range n.Layers {
		if i > 0 {
			x = g.activate(x, n.Hidden)
		}
		weight, inputs := values(n, layer.Weight.Name)
		bias := layer.Bias.Row(n.Weights, 0)
		x = g.with("Gemm", []string{x, tensor(g, weight, len(bias), inputs), vector(g, bias...)}, intAttribute("transB", 1))
	}
	return x
}

// embedNumbers puts the gain in the weights, so that networks of different gains share their piecewise-linear encoding.
func (g *graph) embedNumbers(n nn.Trained, fields string) string {
	weight, depth := values(n, "embedding.numbers")
	units, transposed := n.Embedding.NumberUnits, make([]float32, len(weight))
	for i, w := range weight {
		number, unit, field := i/depth/units, i/depth%units, i%depth
		if field > 0 {
			w *= n.Embedding.Gain
		}
		transposed[(number*depth+field)*units+unit] = w
	}
	byNumber := g.do("MatMul", fields, tensor(g, transposed, len(n.Embedding.Bins), depth, units))
	rowsFirst := &pb.Attribute{Name: "perm", Type: pb.AttributeType_ATTRIBUTE_TYPE_INTS, Ints: []int64{1, 0, 2}}
	return g.do("Flatten", g.with("Transpose", []string{byNumber}, rowsFirst))
}

// embedCategories gives each category its own rows of the table, after one of zeros for no value.
func (g *graph) embedCategories(n nn.Trained, lookups []lookup) (parts []string) {
	rest, units := values(n, "embedding.categories")
	for _, l := range lookups {
		rows := tensor(g, append(make([]float32, units), rest[:l.count*units]...), 1+l.count, units)
		parts, rest = append(parts, g.do("Flatten", g.do("Gather", rows, l.value))), rest[l.count*units:]
	}
	return parts
}

var activations = map[nn.Activation]string{nn.ReLU: "Relu", nn.ELU: "Elu", nn.Sigmoid: "Sigmoid", nn.Tanh: "Tanh"}

func (g *graph) activate(x string, a nn.Activation) string {
	if a == nn.SiLU {
		return g.do("Mul", x, g.do("Sigmoid", x))
	}
	return g.do(activations[a], x)
}

// regression turns the networks' output into the target's own units, as [features.Target.InverseTransform] does.
func (g *graph) regression(output, scaled string, t *features.Target) string {
	l := t.Linear
	if l == nil {
		l = &features.Linear{Center: t.Center, Scale: t.Scale}
	}
	y := g.do("Add", g.do("Mul", output, g.double(l.Scale)), g.double(l.Center))
	for _, term := range l.Terms {
		z := g.gather(scaled, []int64{int64(term.Number)})
		if term.Min < term.Max {
			z = g.do("Clip", z, g.single(term.Min), g.single(term.Max))
		}
		y = g.do("Add", y, g.do("Mul", g.cast(z, float64s), g.double(term.Weight)))
	}
	if t.NonNegative {
		return g.do("Max", y, g.double(0))
	}
	return y
}

// head turns the networks' summed logits into the outputs.
func (g *graph) head(logits, scaled string, net *nn.Network, t *features.Target) {
	if t.Classes == nil {
		g.output(g.regression(g.cast(g.gather(logits, []int64{0}), float64s), scaled, t), valueInfo(prediction, "The predicted value, in the target's own units.", float64s))
		return
	}
	// A runtime's sigmoid is coarse near 0, which would show once several are divided by their sum. Its softmax is not.
	if net.Outputs() == 1 {
		logits = g.do("Mul", logits, vector[float32](g, 0, 1))
	} else if net.Output == nn.Sigmoid {
		logits = g.do("Neg", g.do("Softplus", g.do("Neg", logits)))
	}
	softmax := g.do("Softmax", logits)
	likeliest := g.with("ArgMax", []string{softmax}, intAttribute("axis", 1), intAttribute("keepdims", 0))
	g.output(g.do("Gather", vector(g, t.Classes...), likeliest), valueInfo(prediction, "The likeliest class.", texts))
	g.output(softmax, valueInfo(probabilities, "Each class's probability, in the order of the metadata's classes.", float32s, len(t.Classes)))
}
