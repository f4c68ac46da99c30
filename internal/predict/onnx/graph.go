package onnx

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	pb "github.com/lockstep-train/lockstep/proto/lockstep/onnx/v1"
)

// The types of tensors' values.
const (
	float32s = pb.DataType_DATA_TYPE_FLOAT
	float64s = pb.DataType_DATA_TYPE_DOUBLE
	int64s   = pb.DataType_DATA_TYPE_INT64
	texts    = pb.DataType_DATA_TYPE_STRING
)

// A graph collects operations in an order in which they can run. Values are known by name.
type graph struct {
	*pb.Graph

	prefix string // of the inner names, and of no input's
	names  int
}

func newGraph(inputs []Input) *graph {
	g := &graph{Graph: &pb.Graph{Name: producer}, prefix: "_"}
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
func (g *graph) with(operator string, inputs []string, attributes ...*pb.Attribute) string {
	name := g.name()
	g.Node = append(g.Node, &pb.Node{OpType: operator, Input: slices.Clone(inputs), Output: []string{name}, Attribute: attributes})
	return name
}

func (g *graph) do(operator string, inputs ...string) string { return g.with(operator, inputs) }

func intAttribute(name string, n int64) *pb.Attribute {
	return &pb.Attribute{Name: name, Type: pb.AttributeType_ATTRIBUTE_TYPE_INT, I: &n}
}

// output gives a value its public name.
func (g *graph) output(x string, public *pb.ValueInfo) {
	g.Node = append(g.Node, &pb.Node{OpType: "Identity", Input: []string{x}, Output: []string{public.Name}})
	g.Output = append(g.Output, public)
}

// valueInfo describes a tensor with any number of rows, each a single value or of one width.
func valueInfo(name, about string, kind pb.DataType, width ...int) *pb.ValueInfo {
	shape := &pb.TensorShape{Dim: []*pb.TensorShape_Dimension{{DimParam: "rows"}}}
	for _, size := range width {
		shape.Dim = append(shape.Dim, &pb.TensorShape_Dimension{DimValue: int64(size)})
	}
	return &pb.ValueInfo{Name: name, DocString: about, Type: &pb.Type{TensorType: &pb.Type_Tensor{ElemType: kind, Shape: shape}}}
}

type scalar interface {
	float32 | float64 | int64 | string
}

func tensor[T scalar](g *graph, values []T, shape ...int) string {
	t := &pb.Tensor{Name: g.name(), DataType: float32s}
	for _, size := range shape {
		t.Dims = append(t.Dims, int64(size))
	}
	switch values := any(values).(type) {
	case []float64:
		t.DataType = float64s
	case []int64:
		t.DataType = int64s
	case []string:
		t.DataType = texts
		for _, text := range values {
			t.StringData = append(t.StringData, []byte(text))
		}
	}
	if t.DataType != texts {
		t.RawData, _ = binary.Append(nil, binary.LittleEndian, values) // their size is fixed
	}
	g.Initializer = append(g.Initializer, t)
	return t.Name
}

func vector[T scalar](g *graph, values ...T) string { return tensor(g, values, len(values)) }

func (g *graph) single(x float32) string { return tensor(g, []float32{x}) }
func (g *graph) double(x float64) string { return tensor(g, []float64{x}) }

func (g *graph) cast(x string, to pb.DataType) string {
	return g.with("Cast", []string{x}, intAttribute("to", int64(to)))
}

// asColumn turns one value for each row into a matrix of one column.
func (g *graph) asColumn(x string) string { return g.do("Unsqueeze", x, vector[int64](g, 1)) }

// concat sets tensors side by side, along their last axis.
func (g *graph) concat(parts ...string) string {
	return g.with("Concat", parts, intAttribute("axis", -1))
}

// gather takes a matrix's columns, and arranges each row's in a shape.
func (g *graph) gather(x string, columns []int64, shape ...int) string {
	return g.with("Gather", []string{x, tensor(g, columns, shape...)}, intAttribute("axis", 1))
}
