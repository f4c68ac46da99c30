package wire

import (
	"errors"
	"math"

	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Run is what a worker knows of a run.
type Run struct {
	ID        string
	Network   *nn.Network
	Objective nn.Objective
	Plan      shard.Plan
	Layout    nn.Layout
}

// Encode returns the run's message.
func (r *Run) Encode() *pb.Run {
	var expansions []*pb.Expansion
	for _, x := range r.Layout.Expansions {
		expansions = append(expansions, &pb.Expansion{Number: uint32(x.Number), Flag: x.Flag, Fill: x.Fill, Edges: x.Edges})
	}
	return &pb.Run{
		Id: r.ID, Seed: r.Plan.Seed,
		Widths: Convert[uint32](r.Network.Widths), HiddenActivation: string(r.Network.Hidden), OutputActivation: string(r.Network.Output),
		Loss: string(r.Objective.Loss), Dropout: r.Objective.Dropout,
		Rows: uint64(r.Plan.Rows), Batch: uint64(r.Plan.Batch), Shards: uint32(r.Plan.Shards),
		Numbers: uint32(r.Layout.Numbers), Expansions: expansions, Clip: r.Layout.Clip, Categories: uint32(r.Layout.Categories),
	}
}

// DecodeRun checks and undoes Encode.
func DecodeRun(m *pb.Run) (*Run, error) {
	net, err := nn.NewNetwork(nn.Architecture{
		Widths: Convert[int](m.GetWidths()), Hidden: nn.Activation(m.GetHiddenActivation()), Output: nn.Activation(m.GetOutputActivation()),
	})
	if err != nil {
		return nil, err
	}
	r := &Run{
		ID: m.GetId(), Network: net,
		Objective: nn.Objective{Loss: nn.Loss(m.GetLoss()), Dropout: m.GetDropout(), Seed: m.GetSeed()},
		Plan:      shard.Plan{Rows: int(m.GetRows()), Batch: int(m.GetBatch()), Shards: int(m.GetShards()), Seed: m.GetSeed()},
		Layout:    nn.Layout{Numbers: int(m.GetNumbers()), Clip: m.GetClip(), Categories: int(m.GetCategories())},
	}
	for _, x := range m.GetExpansions() {
		r.Layout.Expansions = append(r.Layout.Expansions, nn.Expansion{Number: int(x.GetNumber()), Flag: x.GetFlag(), Fill: x.GetFill(), Edges: x.GetEdges()})
	}
	if p := r.Plan; p.Shards < 1 || p.Shards > shard.MaxShards || p.Batch < p.Shards || p.Rows < p.Batch || p.Rows > math.MaxInt32 || !r.Layout.Fits(net) {
		return nil, errors.New("the run's counts of rows, shards and cells do not fit together")
	}
	return r, r.Objective.Check(net)
}

// Convert copies a list of integers into another type.
func Convert[To, From int | int32 | uint32](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}
