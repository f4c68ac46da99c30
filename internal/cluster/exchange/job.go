package exchange

import (
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Job is what a worker knows of a run.
type Job struct {
	ID      string
	Members []nn.Member
	Plan    shard.Plan
	Layout  nn.Layout
	Rates   []recipe.LearningRate // by member

	// LocalSGD is nil unless there are replicas. Workers learn of it from their tasks.
	LocalSGD *LocalSGD

	// How the fits are placed decides these.
	OneMember  bool // a task has one member, and not all side by side
	Peers      bool // workers listen for each other, and may be sent whole states
	NeedsPeers bool // one that cannot listen has failed
	Copies     int  // of the weights that a worker may keep
}

// NewState returns a member's state before its first step.
func (j *Job) NewState(member int, weights []float32) *nn.State {
	m := j.Members[member]
	if j.LocalSGD == nil {
		return m.NewState(weights, m.Rule)
	}
	m.Rule.Method = nn.SGD // the outer step's. A replica's own moments start anew at every stride
	state := m.NewState(weights, m.Rule)
	state.Scales.SuitReplicas(j.LocalSGD.Replicas)
	return state
}

// plan is that of a search, or of a refit, whose epochs take the validation rows too.
func (j *Job) plan(refit bool) shard.Plan {
	if refit {
		return j.Plan.Whole()
	}
	return j.Plan
}

// MaxLogits bounds the validation rows times the outputs, which travel for each member.
const MaxLogits = 1 << 26

// stateSize is the length of some members' vectors.
func (j *Job) stateSize(members []int) (size int) {
	for _, m := range members {
		size += j.Members[m].Rule.Vectors() * j.Members[m].Size()
	}
	return size
}

// most returns the largest value of a size over the members that one task may have.
func (j *Job) most(size func(members []int) int) (most int) {
	all := count(len(j.Members))
	if !j.OneMember {
		return size(all)
	}
	for members := range slices.Chunk(all, 1) {
		most = max(most, size(members))
	}
	return most
}

// room is the most that the coordinator sends with a task.
func (j *Job) room() int {
	if j.Peers {
		return j.most(j.stateSize)
	}
	return j.most(func(members []int) int {
		size, _ := j.lengths(members, (*nn.Network).Size)
		return size
	})
}

// WorkerBytes estimates the memory that computing for the job takes on so many threads. Shards do not count, since they can spool.
func (j *Job) WorkerBytes(threads int) int {
	var each []int
	for _, m := range j.Members {
		_, engine := m.Bytes(max(threads/len(j.Members), 1))
		each = append(each, engine+4*(m.SumSize()+j.Copies*m.Size()))
	}
	if slices.Sort(each); j.OneMember { // a thread has one fit at a time
		each = each[max(len(each)-threads, 0):]
	}
	bytes := 4 * j.room()
	for _, member := range each {
		bytes += member
	}
	return bytes
}

// lengths returns those of a sum that has, for each of some members in turn, a part of some size.
func (j *Job) lengths(members []int, size func(*nn.Network) int) (values, peaks int) {
	for _, m := range members {
		values, peaks = values+size(j.Members[m].Network), peaks+j.Members[m].Quantities()
	}
	return values, peaks
}

// newSum returns a sum with room for any task about some members.
func (j *Job) newSum(members []int) *nn.Sum {
	values, peaks := j.lengths(members, (*nn.Network).SumSize)
	return &nn.Sum{Values: nn.NewVector[int32](values), Peaks: make([]uint32, peaks)}
}

// newRoom returns a sum with room for any task.
func (j *Job) newRoom() *nn.Sum {
	values := j.most(func(members []int) int {
		values, _ := j.lengths(members, (*nn.Network).SumSize)
		return values
	})
	_, peaks := j.lengths(count(len(j.Members)), (*nn.Network).SumSize)
	return &nn.Sum{Values: nn.NewVector[int32](values), Peaks: make([]uint32, peaks)}
}

// divide gives a sum its lengths, and appends each member's part of it to parts.
func (j *Job) divide(parts []nn.Sum, sum *nn.Sum, members []int, size func(*nn.Network) int) []nn.Sum {
	sum.Values, sum.Peaks = sum.Values[:0], sum.Peaks[:0]
	for _, m := range members {
		net, v, p := j.Members[m].Network, len(sum.Values), len(sum.Peaks)
		sum.Values, sum.Peaks = sum.Values[:v+size(net)], sum.Peaks[:p+net.Quantities()]
		parts = append(parts, nn.Sum{Values: sum.Values[v:], Peaks: sum.Peaks[p:]})
	}
	return parts
}

// has reports whether some members are the job's, in ascending order.
func (j *Job) has(members []uint32) bool {
	for i, m := range members {
		if int(m) >= len(j.Members) || i > 0 && m <= members[i-1] {
			return false
		}
	}
	return len(members) > 0
}

// accepts reports whether a task has only the job's members and shards, and no more of them than it may.
func (j *Job) accepts(task *pb.Task) bool {
	return j.has(task.GetMembers()) && (!j.OneMember || len(task.GetMembers()) == 1) && !slices.ContainsFunc(task.GetShards(), func(shard uint32) bool { return int(shard) >= j.Plan.Shards })
}

// Encode returns the job's message.
func (j *Job) Encode() *pb.Run {
	l := &j.Layout
	m := &pb.Run{
		Id: j.ID, Seed: j.Plan.Seed, OneMember: j.OneMember, Peers: j.Peers, NeedsPeers: j.NeedsPeers, Copies: uint32(j.Copies),
		Rows: uint64(j.Plan.Rows), ValidationRows: uint64(j.Plan.Validation), Batch: uint64(j.Plan.Batch), Shards: uint32(j.Plan.Shards),
		Numbers: uint32(l.Numbers), Embedded: l.Embedded, Clip: l.Clip, Categories: uint32(l.Categories), Lookups: uint32(l.Lookups), Weighted: l.Weighted,
	}
	for _, x := range l.Expansions {
		m.Expansions = append(m.Expansions, &pb.Expansion{Number: uint32(x.Number), Flag: x.Flag, Fill: x.Fill, Edges: x.Edges})
	}
	for i, member := range j.Members {
		architecture, _ := json.Marshal(member.Architecture) // its numbers are finite
		o, rule := member.Objective, member.Rule
		m.Members = append(m.Members, &pb.Member{
			Architecture: string(architecture), Loss: string(o.Loss), Dropout: o.Dropout, Seed: o.Seed, Precision: string(o.Precision),
			Method: string(rule.Method), Momentum: rule.Momentum, Beta2: rule.Beta2, WeightDecay: rule.WeightDecay, Summed: rule.Summed, Averaged: rule.Averaged,
			Schedule: j.Rates[i].Schedule, Rate: j.Rates[i].Peak,
		})
	}
	return m
}

var errCounts = errors.New("the run's counts of rows, shards and cells do not fit together")

// DecodeJob checks and undoes Encode.
func DecodeJob(m *pb.Run) (*Job, error) {
	j := &Job{
		ID: m.GetId(), OneMember: m.GetOneMember(), Peers: m.GetPeers(), NeedsPeers: m.GetNeedsPeers(), Copies: int(m.GetCopies()),
		Plan: shard.Plan{Rows: int(m.GetRows()), Validation: int(m.GetValidationRows()), Batch: int(m.GetBatch()), Shards: int(m.GetShards()), Seed: m.GetSeed()},
		Layout: nn.Layout{
			Numbers: int(m.GetNumbers()), Embedded: m.GetEmbedded(), Clip: m.GetClip(),
			Categories: int(m.GetCategories()), Lookups: int(m.GetLookups()), Weighted: m.GetWeighted(),
		},
	}
	for _, x := range m.GetExpansions() {
		j.Layout.Expansions = append(j.Layout.Expansions, nn.Expansion{Number: int(x.GetNumber()), Flag: x.GetFlag(), Fill: x.GetFill(), Edges: x.GetEdges()})
	}
	p := j.Plan
	if p.Shards < 1 || p.Shards > shard.MaxShards || p.Batch < p.Shards || p.Rows < p.Batch || p.Validation < 0 || p.Rows > math.MaxInt32-p.Validation || len(m.GetMembers()) == 0 {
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
		if !j.Layout.Fits(net) || len(j.Members) > 0 && !net.Resembles(j.Members[0].Network) || p.Validation*net.Outputs() > MaxLogits {
			return nil, errCounts
		}
		objective := nn.Objective{Loss: nn.Loss(member.GetLoss()), Dropout: member.GetDropout(), Seed: member.GetSeed(), Precision: nn.Precision(member.GetPrecision())}
		if err := objective.Check(net); err != nil {
			return nil, err
		}
		j.Rates = append(j.Rates, recipe.LearningRate{Schedule: member.GetSchedule(), Peak: member.GetRate()})
		j.Members = append(j.Members, nn.Member{Network: net, Objective: objective, Rule: nn.Rule{
			Method: nn.Method(member.GetMethod()), Momentum: member.GetMomentum(), Beta2: member.GetBeta2(),
			WeightDecay: member.GetWeightDecay(), Summed: member.GetSummed(), Averaged: member.GetAveraged(),
		}})
	}
	return j, nil
}

// Convert copies a list of integers into another type.
func Convert[To, From int | int32 | uint32](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}
