package transport

import (
	"bytes"
	"errors"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// recorder encodes what is sent to it.
type recorder [][]byte

func (r *recorder) SendMsg(m any) error {
	data, err := codec{}.Marshal(m)
	*r = append(*r, data.Materialize())
	return err
}

// receive splits the data, as frames do.
func receive(data []byte, m proto.Message, into *Assembly) error {
	cut := min(2, len(data))
	return codec{}.Unmarshal(mem.BufferSlice{mem.SliceBuffer(data[:cut]), mem.SliceBuffer(data[cut:])}, Incoming{m, into.Place})
}

func TestVectorsTravelAsOrdinaryProtobuf(t *testing.T) {
	last := &pb.TrainResponse{Event: &pb.TrainResponse_Task{Task: &pb.Task{Shards: []uint32{7}}}}
	for _, size := range []int{0, 4, partBytes, 2*partBytes + 4} {
		vector := bytes.Repeat([]byte("wxyz"), size/4)
		var sent recorder
		if err := Send(&sent, vector, last); err != nil {
			t.Fatal(err)
		}
		var plain []byte
		ours, theirs, into := new(pb.TrainResponse), new(pb.TrainResponse), &Assembly{Vector: make([]byte, size)}
		for _, data := range sent {
			if err := errors.Join(receive(data, ours, into), proto.Unmarshal(data, theirs)); err != nil {
				t.Fatal(err)
			}
			plain = append(plain, theirs.GetWeights()...)
		}
		if !bytes.Equal(into.Vector, vector) || !bytes.Equal(plain, vector) || !proto.Equal(ours.GetTask(), last.GetTask()) || !proto.Equal(theirs.GetTask(), last.GetTask()) {
			t.Errorf("%d bytes did not arrive as sent", size)
		}
		if err := receive(sent[0], ours, into); size > 0 && !errors.Is(err, ErrLength) {
			t.Errorf("a part too many gave %v", err)
		}
	}
}

func FuzzReceive(f *testing.F) {
	var seeds recorder
	_ = Send(&seeds, []byte("12345678"), &pb.TrainResponse{Event: &pb.TrainResponse_Task{Task: &pb.Task{Shards: []uint32{1}}}})
	_ = Send(&seeds, []byte("1234"), &pb.TrainRequest{Event: &pb.TrainRequest_Result{Result: &pb.Result{Peaks: []uint32{1}}}})
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, m := range []proto.Message{new(pb.TrainRequest), new(pb.TrainResponse)} {
			room := make([]byte, 9)
			if _ = receive(data, m, &Assembly{Vector: room[:8]}); room[8] != 0 {
				t.Error("a part was written past its vector")
			}
		}
	})
}
