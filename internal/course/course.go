// Package course decides what a run does next: which members train, when they are
// validated, which step of each is kept, when each stops, and how they are blended.
// It has no clock or I/O, and its State is all that it remembers, so a run resumes from any round.
//
// With validation rows, a course has three parts. The members search, each until
// more steps no longer help it. Their best weights are blended. Then each that
// the blend keeps is trained anew, for as long, on the validation rows too.
//
// A course that continues from a trained model validates it first, and ends with it if the blend is no better.
package course

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/blend"
	"github.com/lockstep-train/lockstep/internal/recipe"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// A Course is for one goroutine at a time.
type Course struct {
	*State
	run      *wire.Run
	settings *recipe.Settings
	rows     *blend.Rows
	ensemble *nn.Ensemble

	round    wire.Round
	rates    [][]float64 // room for the round's
	parts    []nn.Sum
	outcomes []outcome
}

type outcome struct {
	loss    float64
	applied bool
	err     error
}

// New returns a course at its start. rows is nil if the run has no validation rows.
func New(run *wire.Run, settings *recipe.Settings, rows *blend.Rows, cpu *nn.CPU) (*Course, error) {
	ensemble, err := nn.NewEnsemble(run.Members, cpu)
	c := &Course{State: &State{}, run: run, settings: settings, rows: rows, ensemble: ensemble, outcomes: make([]outcome, len(run.Members))}
	c.rates = make([][]float64, len(run.Members))
	for m := range run.Members {
		c.Members = append(c.Members, &Member{State: c.first(m, 0)})
	}
	return c, err
}

// first returns a member's state before its search, attempt 0, or its refit.
func (c *Course) first(m int, attempt uint64) *nn.State {
	state := c.run.Members[m].NewState(c.initial(m, attempt), c.rule(m))
	if c.run.Replicas > 0 {
		state.Scales.SuitReplicas(c.run.Replicas)
	}
	return state
}

// limit is the most steps of a search.
func (c *Course) limit() int { return c.settings.Epochs * c.run.Plan.StepsPerEpoch() }

// end returns the step at which a member ends the present part, as far as is known.
func (c *Course) end(m int) int {
	switch member := c.Members[m]; {
	case c.Blend != nil:
		return c.refitSteps(m)
	case member.Stopped:
		return member.Step
	}
	return c.limit()
}

// refitSteps gives a member as many passes over all rows as it needed over the training rows.
func (c *Course) refitSteps(m int) int {
	if !c.settings.Refit || c.KeptStart || c.Members[m].Diverged || c.Blend != nil && c.Blend.Weights[m] == 0 {
		return 0
	}
	return c.Members[m].BestStep * c.run.Plan.Whole().StepsPerEpoch() / c.run.Plan.StepsPerEpoch()
}

// Progress counts the steps taken, and the most that the course would take on what is known so far.
func (c *Course) Progress() (step, steps int) {
	var end, refit int
	behind := -1
	for m, member := range c.Members {
		if end = max(end, c.end(m)); member.Step < c.end(m) && (behind < 0 || member.Step < behind) {
			behind = member.Step
		}
		if c.Blend == nil {
			refit = max(refit, c.refitSteps(m))
		}
	}
	if behind < 0 {
		behind = end
	}
	return c.Searched + behind, c.Searched + end + refit
}

// Rows counts those of all the steps taken.
func (c *Course) Rows() int {
	if c.Blend == nil {
		return c.run.Plan.Seen(c.Step())
	}
	return c.run.Plan.Seen(c.Searched) + c.run.Plan.Whole().Seen(c.Step()-c.Searched)
}

// Next returns the round to compute and Apply, which is valid until the next call, or nil at the end.
func (c *Course) Next() *wire.Round {
	step, _ := c.Progress()
	step -= c.Searched
	switch searching := c.Blend == nil && c.rows != nil; {
	case searching && c.unmeasured():
		c.ask(wire.Validate, func(int) bool { return true })
	case searching && c.due(step) && c.ask(wire.Validate, func(m int) bool { return !c.Members[m].Stopped && c.Members[m].Validated < step }):
		for i, m := range c.round.Members {
			c.round.States[i] = &nn.State{Step: step, Weights: c.Members[m].Result(), Scales: c.Members[m].Scales}
		}
	case c.ask(c.training(), func(m int) bool { return c.Members[m].Step == step && step < c.end(m) }):
		c.setRates()
	case searching:
		c.ask(wire.Validate, func(m int) bool { return !c.Members[m].Diverged })
		for i, m := range c.round.Members {
			c.round.States[i] = &nn.State{Step: step, Weights: c.best(m), Scales: c.Members[m].Scales}
		}
	default:
		return nil
	}
	return &c.round
}

func (c *Course) training() wire.Kind {
	if c.Blend != nil {
		return wire.Refit
	}
	return wire.Train
}

// ask makes a round of the members that are wanted, and reports whether there are any.
func (c *Course) ask(kind wire.Kind, wanted func(m int) bool) bool {
	r := &c.round
	*r = wire.Round{Kind: kind, Members: r.Members[:0], States: r.States[:0], All: r.All[:0]}
	for m, member := range c.Members {
		if r.All = append(r.All, member.State); wanted(m) {
			r.Members, r.States = append(r.Members, m), append(r.States, member.State)
		}
	}
	return len(r.Members) > 0
}

// A Report is what a round found.
type Report struct {
	Rows       int     // that it trained on: none if it validated, or must be repeated
	Loss       float64 // their mean, over the members
	Validation float64 // the lowest of the members' losses or that of their blend, or 0 if it did not validate
	Diverged   []int   // the members that it stopped for that
}

// Apply takes the sum over all shards of the round that Next returned. It returns nn.ErrDiverged if that leaves no model to end with.
func (c *Course) Apply(sum *nn.Sum) (Report, error) {
	c.parts = c.run.Divide(c.parts[:0], sum, &c.round)
	switch {
	case c.round.Kind != wire.Validate:
		return c.step()
	case c.unmeasured():
		return c.measureStart()
	case !slices.ContainsFunc(c.Members, func(m *Member) bool { return !m.Stopped }):
		return c.blend(), nil
	}
	return c.validate()
}

// step updates the round's members. One whose sum was rounded badly stays behind, and is the next round alone.
func (c *Course) step() (r Report, err error) {
	rows, blocks := c.run.Rows(&c.round), 0
	if c.run.Replicas == 0 {
		_, blocks = c.run.PlanOf(&c.round).Size(c.round.Step())
	}
	c.ensemble.Each(c.round.Members, func(i int, seat *nn.Seat) {
		switch state, o := c.round.States[i], &c.outcomes[i]; {
		case c.run.Replicas > 0:
			*o = c.average(i, seat)
		case c.round.Together:
			o.loss, o.applied, o.err = state.Judge(&c.parts[i], rows, blocks)
		default:
			o.loss, o.applied, o.err = seat.Optimizer().Apply(state, &c.parts[i], rows, blocks, c.round.Rates[i][0])
		}
	})
	outcomes := c.outcomes[:len(c.round.Members)]
	for _, o := range outcomes {
		r.Loss += o.loss / float64(len(outcomes))
	}
	if !slices.ContainsFunc(outcomes, func(o outcome) bool { return !o.applied }) {
		r.Rows = rows
	}
	r.Diverged, err = c.dropDiverged()
	return r, err
}
