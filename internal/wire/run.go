package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"

	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Run is what a worker knows of a run.
type Run struct {
	ID      string
	Members []nn.Member
	Plan    shard.Plan
	Layout  nn.Layout

	Peers    bool // workers may take steps together
	Replicas int  // that take steps by themselves, or 0
}

// MaxLogits bounds the validation rows times the outputs, which travel for each member.
const MaxLogits = 1 << 26

// StateSize is the length of all members' vectors.
func (r *Run) StateSize() (size int) {
	for _, member := range r.Members {
		size += member.Rule.Vectors() * member.Size()
	}
	return size
}

// Room is the most that the coordinator sends with a task.
func (r *Run) Room() int {
	if r.Peers {
		return r.StateSize()
	}
	size := 0
	for _, member := range r.Members {
		size += member.Size()
	}
	return size
}

// Units counts what the shards are handed out in. Unit u has the shards u, u+Units and so on.
func (r *Run) Units() int { return cmp.Or(r.Replicas, r.Plan.Shards) }

// Shards lists those of some units.
func (r *Run) Shards(units []int) (shards []int) {
	for _, unit := range units {
		for shard := unit; shard < r.Plan.Shards; shard += r.Units() {
			shards = append(shards, shard)
		}
	}
	return shards
}

// Encode returns the run's message.
func (r *Run) Encode() *pb.Run {
	l := &r.Layout
	m := &pb.Run{
		Id: r.ID, Seed: r.Plan.Seed, Peers: r.Peers, Replicas: uint32(r.Replicas),
		Rows: uint64(r.Plan.Rows), ValidationRows: uint64(r.Plan.Validation), Batch: uint64(r.Plan.Batch), Shards: uint32(r.Plan.Shards),
		Numbers: uint32(l.Numbers), Embedded: l.Embedded, Clip: l.Clip, Categories: uint32(l.Categories), Lookups: uint32(l.Lookups), Weighted: l.Weighted,
	}
	for _, x := range l.Expansions {
		m.Expansions = append(m.Expansions, &pb.Expansion{Number: uint32(x.Number), Flag: x.Flag, Fill: x.Fill, Edges: x.Edges})
	}
	for _, member := range r.Members {
		architecture, _ := json.Marshal(member.Architecture) // its numbers are finite
		o, rule := member.Objective, member.Rule
		m.Members = append(m.Members, &pb.Member{
			Architecture: string(architecture), Loss: string(o.Loss), Dropout: o.Dropout, Seed: o.Seed, Precision: string(o.Precision),
			Method: string(rule.Method), Momentum: rule.Momentum, Beta2: rule.Beta2, WeightDecay: rule.WeightDecay, Summed: rule.Summed, Averaged: rule.Averaged,
		})
	}
	return m
}

var errCounts = errors.New("the run's counts of rows, shards and cells do not fit together")

// DecodeRun checks and undoes Encode.
func DecodeRun(m *pb.Run) (*Run, error) {
	r := &Run{
		ID: m.GetId(), Peers: m.GetPeers(), Replicas: int(m.GetReplicas()),
		Plan: shard.Plan{Rows: int(m.GetRows()), Validation: int(m.GetValidationRows()), Batch: int(m.GetBatch()), Shards: int(m.GetShards()), Seed: m.GetSeed()},
		Layout: nn.Layout{
			Numbers: int(m.GetNumbers()), Embedded: m.GetEmbedded(), Clip: m.GetClip(),
			Categories: int(m.GetCategories()), Lookups: int(m.GetLookups()), Weighted: m.GetWeighted(),
		},
	}
	for _, x := range m.GetExpansions() {
		r.Layout.Expansions = append(r.Layout.Expansions, nn.Expansion{Number: int(x.GetNumber()), Flag: x.GetFlag(), Fill: x.GetFill(), Edges: x.GetEdges()})
	}
	p := r.Plan
	if p.Shards < 1 || p.Shards > shard.MaxShards || r.Replicas > p.Shards || r.Replicas > 0 && r.Peers || p.Batch < p.Shards || p.Rows < p.Batch || p.Validation < 0 || p.Rows > math.MaxInt32-p.Validation || len(m.GetMembers()) == 0 {
		return nil, errCounts
	}
	for _, member := range m.GetMembers() {
		var architecture nn.Architecture
		if err := json.Unmarshal([]byte(member.GetArchitecture()), &architecture); err != nil {
			return nil, err
		}
		net, err := nn.NewNetwork(architecture)
		if err != nil {
			return nil, err
		}
		if !r.Layout.Fits(net) || len(r.Members) > 0 && !net.Resembles(r.Members[0].Network) || p.Validation*net.Outputs() > MaxLogits {
			return nil, errCounts
		}
		objective := nn.Objective{Loss: nn.Loss(member.GetLoss()), Dropout: member.GetDropout(), Seed: member.GetSeed(), Precision: nn.Precision(member.GetPrecision())}
		if err := objective.Check(net); err != nil {
			return nil, err
		}
		r.Members = append(r.Members, nn.Member{Network: net, Objective: objective, Rule: nn.Rule{
			Method: nn.Method(member.GetMethod()), Momentum: member.GetMomentum(), Beta2: member.GetBeta2(),
			WeightDecay: member.GetWeightDecay(), Summed: member.GetSummed(), Averaged: member.GetAveraged(),
		}})
	}
	return r, nil
}

// Convert copies a list of integers into another type.
func Convert[To, From int | int32 | uint32](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}
