// Package fit trains networks. A fit is one network on one set of rows, with its optimizer, its early stopping and its snapshot.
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

// Progress returns the step that every unfinished fit has reached, and the last step of any.
func Progress(fits []*Fit) (step, end int) {
	for _, f := range fits {
		end = max(end, f.End())
	}
	step = end
	for _, f := range fits {
		if f.Step < f.End() {
			step = min(step, f.Step)
		}
	}
	return step, end
}
