package course

import "github.com/lockstep-train/lockstep/nn"

// stride is the steps of a round of training: 1, or those between two averagings of the replicas.
func (c *Course) stride() int { return c.settings.SyncEvery }

// rule returns the one whose vectors the course keeps for a member. The outer step has SGD's.
func (c *Course) rule(m int) nn.Rule {
	rule := c.run.Members[m].Rule
	if c.run.Replicas > 0 {
		rule.Method = nn.SGD
	}
	return rule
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
	outer := nn.Outer{Round: state.Step / c.stride(), Rate: c.settings.OuterRate, Momentum: c.settings.OuterMomentum}
	if o.loss, o.applied, o.err = seat.Reunite(state, &c.parts[i], c.run.Replicas, outer); o.applied {
		state.Step += len(c.round.Rates[i])
	}
	return o
}
