package onnx

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message is encoded protocol buffer fields. Their numbers are those of the ONNX
// specification, and each function below names the ones that it writes, in order.
type message []byte

func (m message) number(field protowire.Number, n int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(n))
}

func (m message) text(field protowire.Number, texts ...string) message {
	for _, text := range texts {
		m = protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), text)
	}
	return m
}

func (m message) nest(field protowire.Number, inner ...message) message {
	for _, contents := range inner {
		m = protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), contents)
	}
	return m
}

// An element is the type of a tensor's values.
type element int

const (
	float32s element = 1
	int64s   element = 7
	texts    element = 8
	float64s element = 11
)

// Operator set 20 is the first with RegexFullMatch, and came with this version of the file.
const opset, fileVersion = 20, 9

// modelMessage has ir_version, producer_name, graph, opset_import with its version, and metadata_props.
func modelMessage(graph message, properties ...message) message {
	return message{}.number(1, fileVersion).text(2, "lockstep").nest(7, graph).nest(8, message{}.number(2, opset)).nest(14, properties...)
}

// property has key and value.
func property(key, value string) message { return message{}.text(1, key).text(2, value) }

// graphMessage has node, name, initializer, input and output.
func graphMessage(nodes, constants, inputs, outputs []message) message {
	return message{}.nest(1, nodes...).text(2, "lockstep").nest(5, constants...).nest(11, inputs...).nest(12, outputs...)
}

// nodeMessage has input, output, op_type and attribute.
func nodeMessage(operator string, inputs []string, output string, attributes []message) message {
	return message{}.text(1, inputs...).text(2, output).text(4, operator).nest(5, attributes...)
}

// intAttribute has name, i and type.
func intAttribute(name string, n int) message {
	return message{}.text(1, name).number(3, n).number(20, 2)
}

// textAttribute has name, s and type.
func textAttribute(name, text string) message {
	return message{}.text(1, name).text(4, text).number(20, 3)
}

// intsAttribute has name, ints and type.
func intsAttribute(name string, list ...int) message {
	m := message{}.text(1, name)
	for _, n := range list {
		m = m.number(8, n)
	}
	return m.number(20, 7)
}

// tensorMessage has dims, name, data_type, and raw_data or string_data.
func tensorMessage[T scalar](name string, values []T, shape []int) (m message) {
	for _, size := range shape {
		m = m.number(1, size)
	}
	m = m.text(8, name)
	kind := float32s
	switch values := any(values).(type) {
	case []string:
		return m.number(2, int(texts)).text(6, values...)
	case []int64:
		kind = int64s
	case []float64:
		kind = float64s
	}
	raw, _ := binary.Append(nil, binary.LittleEndian, values) // their size is fixed
	return m.number(2, int(kind)).nest(9, raw)
}

// valueMessage describes a tensor with any number of rows, each a single value or of one width. It
// has name, type and doc_string; the type's tensor_type has elem_type and shape, a list of dim_param or dim_value.
func valueMessage(name, about string, kind element, width ...int) message {
	shape := message{}.nest(1, message{}.text(2, "rows"))
	for _, size := range width {
		shape = shape.nest(1, message{}.number(1, size))
	}
	return message{}.text(1, name).nest(2, message{}.nest(1, message{}.number(1, int(kind)).nest(2, shape))).text(3, about)
}
