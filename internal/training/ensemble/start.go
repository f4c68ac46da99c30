package ensemble

import (
	"cmp"
	"context"
	"slices"

	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// initial returns a member's weights before its search, attempt 0, or its refit.
func (t *Training) initial(m int, attempt uint64) []float32 {
	s, net := t.settings.Members[m], t.networks[m].Network
	if s.Start == nil {
		return net.Initialize(s.Init, s.Objective.Seed+attempt)
	}
	// A model's networks each give a share of its logits, and a member must give them whole. Their mean is then the model.
	n := nn.Trained{Network: net, Weights: slices.Clone(s.Start.Networks[m].Weights)}
	n.Rescale(float64(len(t.networks)), nil)
	return n.Weights
}

// best returns a member's weights at its best step. Those of step 0 need no place in a checkpoint.
func (t *Training) best(m int) []float32 {
	if t.Members[m].BestStep == 0 {
		return t.initial(m, 0)
	}
	return t.Members[m].Best
}

// validateStart sets the losses that each member, and in the end the ensemble, must beat.
func (t *Training) validateStart(ctx context.Context, observe fit.Observer) error {
	logits, err := t.bestLogits(ctx)
	if err != nil {
		return err
	}
	mean := make([]float32, len(logits[0]))
	for m, member := range t.Members {
		loss := t.validation.Loss(logits[m])
		if loss-loss != 0 {
			return nn.ErrDiverged
		}
		member.BestLoss, member.GainLoss = loss, loss
		for i, z := range logits[m] {
			mean[i] += z / float32(len(t.Members))
		}
	}
	t.StartLoss = new(t.validation.Loss(mean))
	return observe([]fit.Report{{Member: All, Validation: *t.StartLoss}})
}

// keepStart ends the search with the starting model as its outcome.
func (t *Training) keepStart() {
	t.endSearch(Even(len(t.Members)), *cmp.Or(t.StartLoss, new(0.0)))
	t.KeptStart = true
}
