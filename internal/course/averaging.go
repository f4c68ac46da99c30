package course

import "github.com/lockstep-train/lockstep/nn"

// stride is the steps of a round of training: 1, or those between two averagings of the replicas.
func (c *Course) stride() int { return c.settings.SyncEvery }

// rule returns the one by which the course itself moves a member. With replicas it is
// the outer step, whose gradient is the mean of how far their weights have fallen.
func (c *Course) rule(m int) nn.Rule {
	rule := c.run.Members[m].Rule
	if c.run.Replicas == 0 {
		return rule
	}
	return nn.Rule{Method: nn.SGD, Momentum: c.settings.OuterMomentum, Averaged: rule.Averaged}
}

// setRates gives each of the round's members the rate of each step that it is to take.
func (c *Course) setRates() {
	r := &c.round
	r.Rates = c.rates[:len(r.Members)]
	for i, m := range r.Members {
		r.Rates[i] = r.Rates[i][:0]
		for step := r.Step(); step < min(r.Step()+c.stride(), c.end(m)); step++ {
			r.Rates[i] = append(r.Rates[i], c.settings.Members[m].RateAt(step, c.end(m)))
		}
	}
}

// average takes the outer step for the round's i-th member.
func (c *Course) average(i int, seat *nn.Seat) (o outcome) {
	state := c.round.States[i]
	step := state.Step
	state.Step /= c.stride() // the optimizer counts its own steps
	o.loss, o.applied, o.err = seat.Optimizer(c.rule(c.round.Members[i])).Apply(state, &c.parts[i], c.run.Replicas, c.run.Replicas, c.settings.OuterRate)
	if state.Step = step; o.applied {
		state.Step += len(c.round.Rates[i])
	}
	return o
}
