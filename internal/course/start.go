package course

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// initial returns a member's weights before its search, attempt 0, or its refit.
func (c *Course) initial(m int, attempt uint64) []float32 {
	s, net := c.settings.Members[m], c.run.Members[m].Network
	if s.Start == nil {
		return net.Initialize(s.Init, s.Objective.Seed+attempt)
	}
	// A model's networks each give a share of its logits, and a member must give them whole. Their even blend is then the model.
	n := nn.Trained{Network: net, Weights: slices.Clone(s.Start.Networks[m].Weights)}
	n.Rescale(float64(len(c.run.Members)), nil)
	return n.Weights
}

// best returns a member's weights at its best step. Those of step 0 need no place in a checkpoint.
func (c *Course) best(m int) []float32 {
	if c.Members[m].BestStep == 0 {
		return c.initial(m, 0)
	}
	return c.Members[m].Best
}

// unmeasured reports whether the course continues from a model that it has yet to validate.
func (c *Course) unmeasured() bool { return c.settings.Start != nil && c.StartLoss == nil }

// measureStart sets the losses that each member, and in the end their blend, must beat.
func (c *Course) measureStart() (Report, error) {
	c.measure()
	if slices.ContainsFunc(c.outcomes, func(o outcome) bool { return o.err != nil }) {
		return Report{}, nn.ErrDiverged
	}
	logits := make([]float32, len(c.parts[0].Values))
	for m, member := range c.Members {
		member.BestLoss, member.GainLoss = c.outcomes[m].loss, c.outcomes[m].loss
		for i, z := range wire.Floats(c.parts[m]) {
			logits[i] += z / float32(len(c.Members))
		}
	}
	c.StartLoss = new(c.rows.Loss(logits))
	return Report{Validation: *c.StartLoss}, nil
}
