package onnx

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

// Sniff reports whether a file starts as those of Encode do: with any ir_version, and then their producer_name.
func Sniff(start []byte) bool {
	field, _, length := protowire.ConsumeField(start)
	return field == 1 && bytes.HasPrefix(start[length:], message{}.text(2, "lockstep"))
}
