// Package onnx restates a model, preprocessing included, as one ONNX graph of
// standard operators. docs/onnx.md describes its inputs and outputs.
package onnx

import (
	"encoding/json"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/model"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/onnx/v1"
)

// Operator set 20 is the first with RegexFullMatch, and came with this version of the file.
const opset, irVersion = 20, 9

const producer = "lockstep"

// The graph's outputs.
const prediction, probabilities = "prediction", "probabilities"

// An Input is the graph's input for one column. Its JSON is part of the file's metadata.
type Input struct {
	Name   string `json:"name"` // the column's, unless an output has that
	Column string `json:"column"`
	Type   string `json:"type"`
}

var kinds = map[table.Kind]struct {
	name, about string
	element     pb.DataType
}{
	table.Number:   {"number", "A number, or NaN if it is missing.", float64s},
	table.Time:     {"time", "Seconds since 1970 in UTC, or since midnight for a time of day, or NaN if it is missing.", float64s},
	table.Category: {"category", "A label, which is empty if it is missing.", texts},
}

// Inputs lists the graph's inputs, in order.
func Inputs(e *features.Encoding) (inputs []Input) {
	wants := e.Wants()
	for _, want := range wants {
		name := want.Name
		if name == prediction || name == probabilities && e.Target.Classes != nil { // a graph has one value of each name
			for slices.ContainsFunc(wants, func(w table.Want) bool { return w.Name == name }) {
				name += "_"
			}
		}
		inputs = append(inputs, Input{name, want.Name, kinds[want.Kind].name})
	}
	return inputs
}

// Encode returns the ONNX file, which is the same for the same model.
func Encode(m *model.Model) ([]byte, error) {
	e := m.Encoding
	inputs, columns := Inputs(e), map[string]string{}
	g := newGraph(inputs)
	for i, want := range e.Wants() {
		kind := kinds[want.Kind]
		g.Input = append(g.Input, valueInfo(inputs[i].Name, kind.about, kind.element))
		column := g.asColumn(inputs[i].Name)
		_, codes := e.Conventions.MissingValues(want)
		for _, code := range codes {
			column = g.do("Where", g.do("Equal", column, g.double(code)), g.double(math.NaN()), column)
		}
		columns[want.Name] = column
	}

	shared := g.preprocess(m, columns)
	var logits []string
	for _, n := range m.Networks {
		logits = append(logits, g.network(n, shared))
	}
	g.head(g.do("Sum", logits...), shared.scaled, m.Networks[0].Network, &e.Target)

	properties := []*pb.StringStringEntry{{Key: "target", Value: e.Target.Name}, jsonProperty("inputs", inputs)}
	if e.Target.Classes != nil {
		properties = append(properties, jsonProperty("classes", e.Target.Classes))
	}
	file, err := proto.Marshal(&pb.Model{IrVersion: irVersion, ProducerName: producer, Graph: g.Graph, OpsetImport: []*pb.OperatorSetId{{Version: opset}}, MetadataProps: properties})
	if len(file) >= math.MaxInt32 {
		return nil, inputerr.Errorf("the model has %d parameters, and an ONNX file holds at most 2 GiB", m.Parameters())
	}
	return file, err
}

func jsonProperty(key string, value any) *pb.StringStringEntry {
	text, _ := json.Marshal(value) // strings cannot fail
	return &pb.StringStringEntry{Key: key, Value: string(text)}
}

// Sniff reports whether a file starts as those of Encode do: with any ir_version, and then their producer_name.
func Sniff(start []byte) bool {
	var head pb.Model
	size := proto.Size(&pb.Model{IrVersion: irVersion, ProducerName: producer})
	return len(start) >= size && proto.Unmarshal(start[:size], &head) == nil && head.IrVersion != 0 && head.ProducerName == producer
}
