package course

import (
	"github.com/lockstep-train/lockstep/internal/blend"
	"github.com/lockstep-train/lockstep/nn"
)

// dropDiverged stops the round's members whose outcome is not finite, and returns them.
// If that leaves none, a course that continues from a model ends with it, and any other fails.
func (c *Course) dropDiverged() (dropped []int, err error) {
	for i, m := range c.round.Members {
		if c.outcomes[i].err != nil {
			c.Members[m].Diverged, c.Members[m].Stopped = true, true
			dropped = append(dropped, m)
		}
	}
	if dropped == nil || c.Blend != nil || c.survivors() != nil {
		return dropped, nil
	} else if c.settings.Start == nil {
		return dropped, nn.ErrDiverged
	}
	c.Searched, _ = c.Progress()
	c.Blend, c.KeptStart = new(blend.Even(len(c.Members))), true
	if c.StartLoss != nil {
		c.Loss = *c.StartLoss
	}
	return dropped, nil
}

// survivors lists the members that have not diverged.
func (c *Course) survivors() (members []int) {
	for m, member := range c.Members {
		if !member.Diverged {
			members = append(members, m)
		}
	}
	return members
}

// Diverged counts the members that have.
func (c *Course) Diverged() int { return len(c.Members) - len(c.survivors()) }

// spread turns a blend of the survivors into one of all members.
func (c *Course) spread(b blend.Blend) blend.Blend {
	weights := make([]float64, len(c.Members))
	for i, m := range c.survivors() {
		weights[m] = b.Weights[i]
	}
	return blend.Blend{Weights: weights, Bias: b.Bias}
}
