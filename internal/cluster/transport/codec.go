package transport

import (
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Every message that carries part of a vector has it in field 1. The codec here
// writes ordinary protobuf, with that field first, but never holds the part in a
// message: it is sent from where it lies and received straight into its vector.
// gRPC's own codec would copy it three times and allocate for each part.
const partTag = 1<<3 | byte(protowire.BytesType)

// Outgoing is a message for SendMsg with its part beside it. The part is read
// after SendMsg returns, so it must not change until the peer has answered.
type Outgoing struct {
	Message proto.Message
	Part    []byte
}

// Incoming is a message for RecvMsg, and what says where a part of some length goes.
type Incoming struct {
	Message proto.Message
	Place   func(length int) ([]byte, error)
}

type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	out, ok := v.(Outgoing)
	if !ok {
		out.Message = v.(proto.Message)
	}
	rest, err := proto.Marshal(out.Message)
	if len(out.Part) == 0 {
		return mem.BufferSlice{mem.SliceBuffer(rest)}, err
	}
	head := protowire.AppendVarint([]byte{partTag}, uint64(len(out.Part)))
	return mem.BufferSlice{mem.SliceBuffer(head), mem.SliceBuffer(out.Part), mem.SliceBuffer(rest)}, err
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	in, ok := v.(Incoming)
	if !ok {
		return proto.Unmarshal(data.Materialize(), v.(proto.Message))
	}
	r := data.Reader()
	defer func() { _ = r.Close() }() // it only drops references
	var tag [1]byte
	if data.CopyTo(tag[:]); tag[0] == partTag {
		_, _ = r.ReadByte()
		length, err := binary.ReadUvarint(r)
		if err != nil || length > uint64(r.Remaining()) {
			return errors.New("a part is cut short")
		}
		place, err := in.Place(int(length))
		if err != nil {
			return err
		}
		_, _ = io.ReadFull(r, place) // that much remains
	}
	rest := make([]byte, r.Remaining())
	_, _ = io.ReadFull(r, rest)
	return proto.Unmarshal(rest, in.Message)
}
