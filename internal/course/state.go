package course

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/blend"
	"github.com/lockstep-train/lockstep/nn"
)

// State is everything that a course changes. Its JSON is part of the checkpoint format.
type State struct {
	Members []*Member `json:"members"`

	// StartLoss is that of the model that the course continues from, once it has been validated.
	StartLoss *float64 `json:"start_loss,omitempty"`

	// These are set when the search ends.
	Blend     *blend.Blend `json:"blend,omitempty"`
	Loss      float64      `json:"loss,omitempty"`       // the blend's
	Searched  int          `json:"searched,omitempty"`   // its steps
	KeptStart bool         `json:"kept_start,omitempty"` // no blend was better than that model
}

// A Member is one network's state and its record on the validation rows.
type Member struct {
	*nn.State
	Best []float32 `json:"-"` // the weights of BestStep; nil while that is 0
	Record
}

// A Record follows a member's search.
type Record struct {
	BestStep  int     `json:"best_step,omitempty"`
	BestLoss  float64 `json:"best_loss,omitempty"`
	GainStep  int     `json:"gain_step,omitempty"` // the last that was better than GainLoss by a margin
	GainLoss  float64 `json:"gain_loss,omitempty"`
	Validated int     `json:"validated,omitempty"` // the last step that was
	Stopped   bool    `json:"stopped,omitempty"`   // it takes no more steps, unless a refit starts it again
	Diverged  bool    `json:"diverged,omitempty"`  // it has stopped, and is left out; after a refit, its best step stands
}

// Step counts the steps of the whole course, up to the member that is furthest on.
func (s *State) Step() (step int) {
	for _, m := range s.Members {
		if !m.Stopped || s.Blend == nil {
			step = max(step, m.Step)
		}
	}
	return s.Searched + step
}

// Sound reports whether a state read from a file has every part that a course relies on, its vectors aside.
func (s *State) Sound() bool {
	earliest := 1 // of a best step
	if s.StartLoss != nil {
		earliest = 0
	}
	return s.Searched >= 0 && (s.Blend == nil || len(s.Blend.Weights) == len(s.Members)) &&
		!slices.ContainsFunc(s.Members, func(m *Member) bool {
			return m == nil || m.State == nil || m.Step < 0 || m.Stopped && !m.Diverged && m.BestStep < earliest
		})
}

// Set makes s a copy of other, in the memory that s already has. Blends and losses never change, so they are shared.
func (s *State) Set(other *State) {
	for len(s.Members) < len(other.Members) {
		s.Members = append(s.Members, &Member{State: new(nn.State)})
	}
	s.Blend, s.Loss, s.Searched = other.Blend, other.Loss, other.Searched
	s.StartLoss, s.KeptStart = other.StartLoss, other.KeptStart
	for i, m := range other.Members {
		s.Members[i].Set(m.State)
		s.Members[i].Best, s.Members[i].Record = append(s.Members[i].Best[:0], m.Best...), m.Record
	}
}

// Networks returns the outcome of a course that has ended. Their logits add up to the model's.
func (c *Course) Networks() (networks []nn.Trained) {
	if c.KeptStart {
		return c.settings.Start.Networks
	}
	b := c.spread(blend.Even(len(c.survivors())))
	if c.Blend != nil {
		b = *c.Blend
	}
	for m, member := range c.Members {
		if b.Weights[m] == 0 {
			continue
		}
		weights := member.Result()
		if member.Stopped { // it was not refitted
			weights = c.best(m)
		}
		n := nn.Trained{Network: c.run.Members[m].Network, Weights: slices.Clone(weights)}
		n.Rescale(b.Weights[m], b.Bias)
		networks, b.Bias = append(networks, n), nil
	}
	return networks
}
