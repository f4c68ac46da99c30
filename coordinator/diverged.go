package coordinator

import (
	"fmt"

	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
)

// sayDiverged tells what becomes of each member that has newly diverged, and reports whether that leaves the search with none.
func (m *monitor) sayDiverged() (noneLeft bool) {
	noneLeft = m.training.Weights == nil && m.training.Diverged() == len(m.diverged)
	for i, member := range m.training.Members {
		if member.Diverged && !m.diverged[i] {
			m.diverged[i] = true
			m.sayOutcome(i, member.Step, noneLeft)
		}
	}
	return noneLeft
}

func (m *monitor) sayOutcome(member, step int, noneLeft bool) {
	outcome := "It is left out, and the others go on."
	switch {
	case m.training.Weights != nil:
		outcome = "That was in its refit, so it keeps the weights that validated best."
	case noneLeft && m.job.Start == nil: // the run's error says so
		return
	case noneLeft:
		outcome = "None is left, so the starting model is kept."
	}
	m.log.Printf("Warning: network %d diverged after %s. %s A lower --lr may prevent that.", member+1, phrase.Count(step, "step"), outcome)
}

// remedy names the likeliest causes of a divergence after a step.
func remedy(s *recipe.Settings, step int) string {
	advice := fmt.Sprintf("The steps were too large: lower --lr from %g", s.Rate)
	switch {
	case step == 0 && s.Replicas > 0: // they may have taken many steps before their first averaging
		advice += fmt.Sprintf(", or --init-scale from %g", s.Init.Scale)
	case step == 0:
		advice = fmt.Sprintf("The first weights or the inputs are too large: lower --init-scale from %g", s.Init.Scale)
	case s.Rate*s.Rule.WeightDecay > 1:
		advice += fmt.Sprintf(", or --weight-decay from %g", s.Rule.WeightDecay)
	}
	if step > 0 && s.OuterRate > 1 {
		advice += fmt.Sprintf(", or --outer-lr from %g", s.OuterRate)
	}
	if s.Features.Scale == "none" {
		advice += ", or scale the numbers with --scale standard"
	}
	if s.Rule.Summed {
		advice += ", or use --reduction mean"
	}
	return advice + "."
}
