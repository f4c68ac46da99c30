package fit

import (
	"context"
	"errors"

	"github.com/lockstep-train/lockstep/nn"
)

// A Trainer takes fits to their end, wherever it chooses. Package dispatch has the implementations.
type Trainer interface {
	// Train is as [Train], but may give observe the reports of many steps at once, or none.
	Train(ctx context.Context, fits []*Fit, validation *Validation, observe Observer) error

	// NewState returns a member's state before its first step.
	NewState(member int, weights []float32) *nn.State

	// Logits is as in an Exchange.
	Logits(ctx context.Context, members []int, weights [][]float32) ([][]float32, error)
}

// An Exchange computes gradients, wherever the rows are, and updates weights by them. Package exchange has the implementations.
type Exchange interface {
	// Begin says which fits the following calls are about.
	Begin(fits []*Fit)

	// Stride is the most steps that one call of Step takes.
	Stride() int

	// Step moves some of the fits on, which are all at one step. The outcomes are valid until the next call.
	Step(ctx context.Context, fits []*Fit) ([]Outcome, error)

	// Logits runs each of some members, with the weights given for it, over the validation rows. They are valid until the next call.
	Logits(ctx context.Context, members []int, weights [][]float32) ([][]float32, error)

	// Sync makes the fits' snapshots whole, since an exchange may keep the latest weights on its workers.
	// If it has lost those, it takes the fits back to an earlier step. The snapshots are whole even after an error.
	Sync(ctx context.Context) error
}

// ErrRewound is the error of an exchange that has lost the latest weights, and has taken the fits back to an earlier step.
var ErrRewound = errors.New("the latest steps must be taken again")

// An Outcome is what a step did for one fit.
type Outcome struct {
	Loss     float64
	Workers  int  // whose gradients were averaged
	Applied  bool // false if the gradient was rounded too coarsely, so that the step must be repeated
	Diverged bool // the loss or the gradient is not finite
}
