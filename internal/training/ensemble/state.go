package ensemble

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// State is everything that a training changes. Its JSON is part of the checkpoint format.
type State struct {
	Members []*fit.Snapshot `json:"members"`

	// StartLoss is that of the model that the training continues from, once it has been validated.
	StartLoss *float64 `json:"start_loss,omitempty"`

	// These are set when the search ends.
	Weights   *Weights `json:"blend,omitempty"`
	Loss      float64  `json:"loss,omitempty"`       // the ensemble's
	Searched  int      `json:"searched,omitempty"`   // its steps
	KeptStart bool     `json:"kept_start,omitempty"` // the ensemble was no better than that model
}

// Valid reports whether a state read from a file has every part that a training relies on, its vectors aside.
func (s *State) Valid() bool {
	earliest := 1 // of a best step
	if s.StartLoss != nil {
		earliest = 0
	}
	return s.Searched >= 0 && (s.Weights == nil || len(s.Weights.Members) == len(s.Members)) &&
		!slices.ContainsFunc(s.Members, func(m *fit.Snapshot) bool {
			return m == nil || m.State == nil || m.Step < 0 || m.Stopped && !m.Diverged && m.BestStep < earliest
		})
}

// Set makes s a copy of other, in the memory that s already has. Weights and losses never change, so they are shared.
func (s *State) Set(other *State) {
	for len(s.Members) < len(other.Members) {
		s.Members = append(s.Members, &fit.Snapshot{State: new(nn.State)})
	}
	s.Weights, s.Loss, s.Searched = other.Weights, other.Loss, other.Searched
	s.StartLoss, s.KeptStart = other.StartLoss, other.KeptStart
	for i, m := range other.Members {
		s.Members[i].Set(m)
	}
}

// survivors lists the members that have not diverged.
func (s *State) survivors() (members []int) {
	for m, member := range s.Members {
		if !member.Diverged {
			members = append(members, m)
		}
	}
	return members
}

// Diverged counts the members that have.
func (s *State) Diverged() (count int) {
	for _, m := range s.Members {
		if m.Diverged {
			count++
		}
	}
	return count
}

// spread turns weights for the survivors into weights for all members.
func (s *State) spread(w Weights) Weights {
	all := make([]float64, len(s.Members))
	for i, m := range s.survivors() {
		all[m] = w.Members[i]
	}
	return Weights{all, w.Bias}
}
