package course

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/blend"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

const (
	// trainedPerScored is the rows trained on for each one validated. Scoring costs
	// a third as much as training, so this keeps it to a twentieth of the time.
	trainedPerScored = 6

	// leastInterval spaces out the validations of a small table, whose cost is not in its rows.
	leastInterval = 10

	// leastPatience is the steps that a member may go without a gain, however early it is.
	leastPatience = 150

	// margin is the share of the loss that makes a gain worth going on for.
	margin = 0.001

	// A member is given up if, a quarter of the way or later, its loss is this many times the leader's.
	hopelessRatio = 1.25
)

// spacing is the steps between validations, if they may fall on any.
func (c *Course) spacing() int {
	trained := trainedPerScored + c.run.Members[0].Outputs()/32 // with hundreds of classes, their losses cost the most
	return max(trained*c.run.Plan.Validation/c.run.Plan.Batch, leastInterval)
}

// interval is the spacing in whole rounds.
func (c *Course) interval() int { return max((c.spacing()+c.stride()/2)/c.stride(), 1) * c.stride() }

// due reports whether the members are validated after a step.
func (c *Course) due(step int) bool { return step%c.interval() == 0 || step == c.limit() }

// measure takes the loss of each of a validation's members.
func (c *Course) measure() {
	c.ensemble.Each(c.round.Members, func(i int, _ *nn.Seat) {
		o := &c.outcomes[i]
		if *o = (outcome{loss: c.rows.Loss(wire.Floats(c.parts[i]))}); o.loss-o.loss != 0 {
			o.err = nn.ErrDiverged
		}
	})
}

// validate keeps each member's best weights, and stops those for which more steps will not help.
func (c *Course) validate() (r Report, err error) {
	c.measure()
	if r.Diverged, err = c.dropDiverged(); len(r.Diverged) == len(c.round.Members) {
		return r, err
	}
	r.Validation = math.Inf(1)
	for i, m := range c.round.Members {
		if member, loss := c.Members[m], c.outcomes[i].loss; !member.Diverged {
			member.note(loss, member.Validated == 0 && c.StartLoss == nil)
			r.Validation = min(r.Validation, loss)
		}
	}
	leader := math.Inf(1)
	for _, m := range c.survivors() {
		leader = min(leader, c.Members[m].BestLoss)
	}
	for _, m := range c.round.Members {
		member := c.Members[m]
		// One poor validation may be chance, so it takes three, or two of those that replicas have spaced out.
		patience := max(leastPatience, 3*c.spacing(), 2*c.interval()) + member.GainStep/2
		hopeless := member.Step >= c.limit()/4 && member.BestLoss > hopelessRatio*leader
		member.Stopped = member.Diverged || member.Step == c.limit() || member.Step-member.GainStep >= patience || hopeless
	}
	return r, nil
}

func (m *Member) note(loss float64, first bool) {
	if first || loss < m.GainLoss*(1-margin) {
		m.GainStep, m.GainLoss = m.Step, loss
	}
	if first || loss < m.BestLoss {
		m.BestStep, m.BestLoss, m.Best = m.Step, loss, append(m.Best[:0], m.Result()...)
	}
	m.Validated = m.Step
}

// blend ends the search, given the logits of the survivors' best weights.
func (c *Course) blend() Report {
	var logits [][]float32
	for _, part := range c.parts {
		logits = append(logits, wire.Floats(part))
	}
	b, loss := c.rows.Fit(logits)
	b = c.spread(b)
	c.Searched, _ = c.Progress()
	if c.KeptStart = c.StartLoss != nil && !(loss < *c.StartLoss); c.KeptStart {
		b, loss = blend.Even(len(c.Members)), *c.StartLoss
	}
	c.Blend, c.Loss = &b, loss
	for m, member := range c.Members {
		if c.refitSteps(m) > 0 {
			member.State, member.Stopped = c.first(m, 1), false
		}
	}
	return Report{Validation: loss}
}
