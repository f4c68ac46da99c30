package wire

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/lockstep-train/lockstep/internal/pages"
	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Round is one question that every shard answers, for some of a run's members.
type Round struct {
	Kind    Kind
	Members []int
	States  []*nn.State // of those members, all at one step; workers need no moments or average
	Rates   [][]float64 // for each of them, at each step that it takes: one, unless the run has replicas

	// These are the coordinator's.
	All      []*nn.State // of every member
	Together bool        // the workers have kept the gradient and will apply it, so the sum has only the loss
}

// A Kind is what a round asks for.
type Kind = pb.Task_Kind

// The kinds, which cluster.proto describes.
const (
	Train    = pb.Task_KIND_TRAIN
	Validate = pb.Task_KIND_VALIDATE
	Refit    = pb.Task_KIND_REFIT
	Recall   = pb.Task_KIND_RECALL
)

// Step returns the step whose rows a round trains on.
func (r *Round) Step() int { return r.States[0].Step }

// Steps counts those that the round's furthest member takes.
func (r *Round) Steps() int {
	steps := 1
	for _, rates := range r.Rates {
		steps = max(steps, len(rates))
	}
	return steps
}

// Rows counts those that a round takes.
func (r *Run) Rows(round *Round) int {
	plan := r.PlanOf(round)
	if round.Kind == Validate {
		return plan.Validation
	}
	return plan.Seen(round.Step()+round.Steps()) - plan.Seen(round.Step())
}

// PlanOf returns the plan that gives a round of training its rows.
func (r *Run) PlanOf(round *Round) shard.Plan {
	if round.Kind == Refit {
		return r.Plan.Whole()
	}
	return r.Plan
}

// lengths returns the share of a member in the values and peaks of a round's sum.
func (r *Run) lengths(round *Round, member int) (values, peaks int) {
	net := r.Members[member].Network
	if round.Kind == Validate {
		return nn.Padded(r.Plan.Validation * net.Outputs()), 0
	} else if round.Together {
		return nn.LossSize, net.Quantities()
	}
	return net.SumSize(), net.Quantities()
}

// Lengths returns those of a round's sum, which holds each of its members' in turn.
func (r *Run) Lengths(round *Round) (values, peaks int) {
	for _, member := range round.Members {
		v, p := r.lengths(round, member)
		values, peaks = values+v, peaks+p
	}
	return values, peaks
}

// NewSum returns a sum with room for any round.
func (r *Run) NewSum() *nn.Sum {
	all := Round{Kind: Validate}
	for member := range r.Members {
		all.Members = append(all.Members, member)
	}
	logits, _ := r.Lengths(&all)
	all.Kind = Train
	values, peaks := r.Lengths(&all)
	return &nn.Sum{Values: pages.Make[int32](max(values, logits, r.Room())), Peaks: make([]uint32, peaks)}
}

// Divide gives a sum from NewSum the round's lengths, and appends each member's part of it to parts.
func (r *Run) Divide(parts []nn.Sum, sum *nn.Sum, round *Round) []nn.Sum {
	sum.Values, sum.Peaks = sum.Values[:0], sum.Peaks[:0]
	for _, member := range round.Members {
		values, peaks := r.lengths(round, member)
		v, p := len(sum.Values), len(sum.Peaks)
		sum.Values, sum.Peaks = sum.Values[:v+values], sum.Peaks[:p+peaks]
		parts = append(parts, nn.Sum{Values: sum.Values[v:], Peaks: sum.Peaks[p:]})
	}
	return parts
}

// Floats views a recalled state, or a member's logits in a validation's sum. Each worker leaves
// zeros for other shards' logits, so adding integers puts their floats together unchanged.
func Floats(part nn.Sum) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(part.Values))), len(part.Values))
}

// Task asks for some units of a round. The weights travel beside it, each member's in turn.
func (r *Run) Task(round *Round, units []int) *pb.Task {
	task := &pb.Task{Kind: round.Kind, Step: uint64(round.Step()), Shards: Convert[uint32](r.Shards(units)), Members: Convert[uint32](round.Members)}
	for _, state := range round.States {
		task.Scales = append(task.Scales, state.Scales...)
	}
	if round.Together || r.Replicas > 0 {
		for _, rates := range round.Rates {
			task.Rates = append(task.Rates, &pb.Rates{Rates: slices.Clone(rates)})
		}
	}
	return task
}

var errTask = errors.New("it sent a task that does not fit the run")

// Round checks and undoes Task, given room for every member's weights. It returns how many the round has.
func (r *Run) Round(task *pb.Task, weights []float32) (round *Round, used int, err error) {
	round = &Round{Kind: task.GetKind(), Members: Convert[int](task.GetMembers())}
	scales, step := task.GetScales(), int(task.GetStep())
	if round.Kind < Train || round.Kind > Refit || step < 0 || len(round.Members) == 0 || round.Kind == Validate && r.Plan.Validation == 0 ||
		slices.ContainsFunc(task.GetShards(), func(shard uint32) bool { return shard >= uint32(r.Plan.Shards) }) {
		return nil, 0, errTask
	}
	for _, rates := range task.GetRates() {
		if len(rates.GetRates()) > 0 {
			round.Rates = append(round.Rates, rates.GetRates())
		}
	}
	together, training := task.GetGroup() != nil, round.Kind != Validate
	if together && (!r.Peers || !training) || (together || training && r.Replicas > 0) && len(round.Rates) != len(round.Members) {
		return nil, 0, errTask
	}
	for i, member := range round.Members {
		if member >= len(r.Members) || i > 0 && member <= round.Members[i-1] || len(scales) < r.Members[member].Quantities() {
			return nil, 0, errTask
		}
		net := r.Members[member].Network
		round.States = append(round.States, &nn.State{Step: step, Weights: weights[used:][:net.Size()], Scales: scales[:net.Quantities()]})
		used, scales = used+net.Size(), scales[net.Quantities():]
	}
	return round, used, nil
}
