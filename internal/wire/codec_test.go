package wire

import (
	"bytes"
	"errors"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/nn"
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
	last := &pb.TrainResponse{Event: &pb.TrainResponse_Task{Task: &pb.Task{Step: 7}}}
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
		if !bytes.Equal(into.Vector, vector) || !bytes.Equal(plain, vector) || ours.GetTask().GetStep() != 7 || theirs.GetTask().GetStep() != 7 {
			t.Errorf("%d bytes did not arrive as sent", size)
		}
		if err := receive(sent[0], ours, into); size > 0 && !errors.Is(err, ErrLength) {
			t.Errorf("a part too many gave %v", err)
		}
	}
}

// Whatever a worker accepts as a run must be safe to take steps of.
func FuzzDecode(f *testing.F) {
	net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{3, 4, 2}, Hidden: nn.ReLU, Output: nn.Softmax})
	run := &Run{ID: "id", Members: []nn.Member{{Network: net, Objective: nn.Objective{Loss: nn.CrossEntropy}}}, Plan: shard.NewPlan(1000, 100, 300, 1), Layout: nn.Layout{Numbers: 1, Expansions: []nn.Expansion{{Edges: []float32{0, 1}}}, Categories: 1}}
	var seeds recorder
	_ = Send(&seeds, []byte("12345678"), &pb.TrainResponse{Event: &pb.TrainResponse_Run{Run: run.Encode()}})
	_ = Send(&seeds, []byte("1234"), &pb.TrainRequest{Event: &pb.TrainRequest_Result{Result: &pb.Result{Peaks: []uint32{1}}}})
	round := Round{Kind: Train, Members: []int{0}, States: []*nn.State{{Scales: make(nn.Scales, 5)}}}
	_ = Send(&seeds, nil, &pb.TrainResponse{Event: &pb.TrainResponse_Task{Task: run.Task(&round, []int{1})}})
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = receive(data, new(pb.TrainRequest), &Assembly{Vector: make([]byte, 8)})
		m := new(pb.TrainResponse)
		if receive(data, m, &Assembly{Vector: make([]byte, 8)}) != nil {
			return
		}
		if round, _, err := run.Round(m.GetTask(), make([]float32, net.Size())); err == nil {
			run.Divide(nil, run.NewSum(), round)
		}
		run, err := DecodeRun(m.GetRun())
		if err != nil {
			return
		}
		if rows, blocks := run.Plan.Size(5); rows < 1 || blocks < 1 || run.Plan.Len(run.Plan.Shards-1) < 1 {
			t.Errorf("accepted the plan %+v", run.Plan)
		}
	})
}
