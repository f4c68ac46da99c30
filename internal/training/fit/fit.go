// Package fit trains networks. A fit is one network on one set of rows, with its optimizer, its early stopping and its snapshot.
// No fit depends on another, so each may be trained anywhere, at any time.
//
// [Train] is the step loop. It has no clock or I/O, and leaves the arithmetic to an [Exchange], so it is
// the same whether one thread, one worker or a group of workers computes. It resumes from any snapshot.
package fit

import (
	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/nn"
)

// A Fit is one network's training.
type Fit struct {
	Member int        // the network's place in its ensemble, by which an exchange knows it
	Plan   shard.Plan // its rows, and their order
	Steps  int        // the most that it takes

	// Rate is the learning rate of a step, counted from 0, out of so many.
	Rate func(step, steps int) float64

	*Snapshot
	Ahead int // the steps that it has taken elsewhere since that snapshot
}

// A Snapshot is all that training changes in a fit. Its JSON is part of the checkpoint format.
type Snapshot struct {
	*nn.State           // the weights and the optimizer's moments
	Best      []float32 `json:"-"` // the weights of BestStep; nil while that is 0
	EarlyStopping
}

// Set makes s a copy of other, in the memory that s already has.
func (s *Snapshot) Set(other *Snapshot) {
	s.State.Set(other.State)
	s.Best, s.EarlyStopping = append(s.Best[:0], other.Best...), other.EarlyStopping
}

// End returns the step at which the fit ends, as far as is known.
func (f *Fit) End() int {
	if f.Stopped {
		return min(f.Step, f.Steps)
	}
	return f.Steps
}

// Finished reports whether the fit has no step or validation left.
func (f *Fit) Finished(v *Validation) bool { return f.Stopped || v == nil && f.Step >= f.Steps }

// Progress returns how far some fits have come, and the last step of any. They may be at different steps,
// so the first is the step that as much training would have reached if they had gone side by side.
func Progress(fits []*Fit, reached func(*Fit) int) (step, end int) {
	taken := 0
	for _, f := range fits {
		taken, end = taken+min(reached(f), f.End()), max(end, f.End())
	}
	for step < end {
		rest, going := taken, 0
		for _, f := range fits {
			if f.End() <= step {
				rest -= f.End()
			} else {
				going++
			}
		}
		if rest/going == step {
			break
		}
		step = rest / going
	}
	return step, end
}
