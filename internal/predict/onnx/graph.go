package onnx

import (
	"slices"
	"strconv"
	"strings"
)

// A graph collects operations in an order in which they can run. Values are known by name.
type graph struct {
	nodes, constants, inputs, outputs []message

	prefix string // of the inner names, and of no input's
	names  int
}

func newGraph(inputs []Input) *graph {
	g := &graph{prefix: "_"}
	for slices.ContainsFunc(inputs, func(in Input) bool { return strings.HasPrefix(in.Name, g.prefix) }) {
		g.prefix += "_"
	}
	return g
}

func (g *graph) name() string {
	g.names++
	return g.prefix + strconv.Itoa(g.names)
}

// with applies an operator that has attributes.
func (g *graph) with(operator string, inputs []string, attributes ...message) string {
	name := g.name()
	g.nodes = append(g.nodes, nodeMessage(operator, inputs, name, attributes))
	return name
}

func (g *graph) do(operator string, inputs ...string) string { return g.with(operator, inputs) }

// output gives a value its public name.
func (g *graph) output(x, name, about string, kind element, width ...int) {
	g.nodes = append(g.nodes, nodeMessage("Identity", []string{x}, name, nil))
	g.outputs = append(g.outputs, valueMessage(name, about, kind, width...))
}

type scalar interface {
	float32 | float64 | int64 | string
}

func tensor[T scalar](g *graph, values []T, shape ...int) string {
	name := g.name()
	g.constants = append(g.constants, tensorMessage(name, values, shape))
	return name
}

func vector[T scalar](g *graph, values ...T) string { return tensor(g, values, len(values)) }

func (g *graph) single(x float32) string { return tensor(g, []float32{x}) }
func (g *graph) double(x float64) string { return tensor(g, []float64{x}) }

func (g *graph) cast(x string, to element) string {
	return g.with("Cast", []string{x}, intAttribute("to", int(to)))
}

// upright turns one value for each row into a matrix of one column.
func (g *graph) upright(x string) string { return g.do("Unsqueeze", x, vector[int64](g, 1)) }

// join sets tensors side by side, along their last axis.
func (g *graph) join(parts ...string) string {
	return g.with("Concat", parts, intAttribute("axis", -1))
}

// pick takes a matrix's columns, and arranges each row's in a shape.
func (g *graph) pick(x string, columns []int64, shape ...int) string {
	return g.with("Gather", []string{x, tensor(g, columns, shape...)}, intAttribute("axis", 1))
}
