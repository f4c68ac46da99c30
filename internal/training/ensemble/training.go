// Package ensemble makes a model of several fits. With validation rows, that has three parts:
//
//  1. Search. Each member is a fit that trains until early stopping ends it.
//  2. Weights. The members' best logits are weighted and calibrated to suit the validation rows.
//  3. Refit. Each member that has weight is a new fit, for as many epochs, on the validation rows too.
//
// An ensemble that continues from a trained model validates that first, and ends with it if it does no better.
// The package has no clock or I/O, and a State is all that it remembers.
package ensemble

import (
	"context"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/nn"
)

// A Training is an ensemble on its way. It is for one goroutine at a time.
type Training struct {
	*State
	settings   *recipe.Settings
	networks   []nn.Member
	plan       shard.Plan
	validation *Rows // nil if there are none
	trainer    fit.Trainer
	fits       []*fit.Fit // of the present part
}

// All is the Member of a report about the ensemble as a whole.
const All = -1

// New returns a training at its start. Its State may be replaced by a checkpoint's before it runs.
func New(settings *recipe.Settings, networks []nn.Member, plan shard.Plan, validation *Rows, trainer fit.Trainer) *Training {
	t := &Training{State: &State{}, settings: settings, networks: networks, plan: plan, validation: validation, trainer: trainer}
	for m := range networks {
		t.Members = append(t.Members, &fit.Snapshot{State: trainer.NewState(m, t.initial(m, 0))})
	}
	return t
}

// Run trains to the end, from wherever the State is, and tells observe of every step and validation.
// It returns nn.ErrDiverged if every member has diverged and there is no starting model.
func (t *Training) Run(ctx context.Context, observe fit.Observer) error {
	if t.Weights == nil {
		if err := t.search(ctx, observe); err != nil {
			return err
		}
	}
	if t.Weights == nil { // there are no validation rows
		return nil
	}
	return t.trainer.Train(ctx, t.Fits(), nil, observe)
}

func (t *Training) search(ctx context.Context, observe fit.Observer) error {
	var validation *fit.Validation
	if t.validation != nil {
		validation = t.validation.Validation(t.settings.Start != nil)
		if validation.Pretrained && t.StartLoss == nil {
			if err := t.validateStart(ctx, observe); err != nil {
				return err
			}
		}
	}
	switch err := t.trainer.Train(ctx, t.Fits(), validation, observe); {
	case err != nil:
		return err
	case t.survivors() == nil && t.settings.Start == nil:
		return nn.ErrDiverged
	case t.survivors() == nil:
		t.keepStart()
	case validation != nil:
		return t.fitWeights(ctx, observe)
	}
	return nil
}

// Fits returns those of the present part, one for each member.
func (t *Training) Fits() []*fit.Fit {
	for len(t.fits) < len(t.Members) {
		t.fits = append(t.fits, new(fit.Fit))
	}
	for m, f := range t.fits {
		f.Member, f.Plan, f.Steps, f.Snapshot = m, t.plan, t.settings.Epochs*t.plan.StepsPerEpoch(), t.Members[m]
		if f.Rate == nil {
			f.Rate = t.settings.Members[m].RateAt
		}
		if t.Weights != nil {
			f.Plan, f.Steps = t.plan.Whole(), t.refitSteps(m)
		}
	}
	return t.fits
}

// fitWeights ends the search, and starts the refits.
func (t *Training) fitWeights(ctx context.Context, observe fit.Observer) error {
	logits, err := t.bestLogits(ctx)
	if err != nil {
		return err
	}
	if weights, loss := t.validation.Fit(logits); t.StartLoss == nil || loss < *t.StartLoss {
		t.endSearch(t.spread(weights), loss)
	} else {
		t.keepStart()
	}
	for m, member := range t.Members {
		if t.refitSteps(m) > 0 {
			member.State, member.Stopped = t.trainer.NewState(m, t.initial(m, 1)), false
		}
	}
	return observe([]fit.Report{{Member: All, Validation: t.Loss}})
}

func (t *Training) endSearch(w Weights, loss float64) {
	t.Searched, _ = t.Progress()
	t.Weights, t.Loss = &w, loss
}

// bestLogits returns those of each member that has not diverged, at its best step.
func (t *Training) bestLogits(ctx context.Context) ([][]float32, error) {
	var weights [][]float32
	for _, m := range t.survivors() {
		weights = append(weights, t.best(m))
	}
	return t.trainer.Logits(ctx, t.survivors(), weights)
}

// refitSteps gives a member as many passes over all rows as it needed over the training rows.
func (t *Training) refitSteps(m int) int {
	if !t.settings.Refit || t.KeptStart || t.Weights == nil && t.Members[m].Diverged || t.Weights != nil && t.Weights.Members[m] == 0 {
		return 0
	}
	return t.Members[m].BestStep * t.plan.Whole().StepsPerEpoch() / t.plan.StepsPerEpoch()
}

// Progress counts the steps taken, and the most that the training would take on what is known so far.
func (t *Training) Progress() (step, steps int) {
	step, steps = fit.Progress(t.Fits(), func(f *fit.Fit) int { return f.Step + f.Ahead })
	refit := 0
	for m := 0; m < len(t.Members) && t.Weights == nil; m++ {
		refit = max(refit, t.refitSteps(m))
	}
	return t.Searched + step, t.Searched + steps + refit
}

// Step counts the steps that the State holds, as Progress does.
func (t *Training) Step() int {
	step, _ := fit.Progress(t.Fits(), func(f *fit.Fit) int { return f.Step })
	return t.Searched + step
}

// Done reports whether Run would need no worker.
func (t *Training) Done() bool {
	step, steps := t.Progress()
	return step == steps && (t.Weights != nil || t.validation == nil)
}

// Rows counts those of all the steps taken.
func (t *Training) Rows() int {
	if t.Weights == nil {
		return t.plan.Seen(t.Step())
	}
	return t.plan.Seen(t.Searched) + t.plan.Whole().Seen(t.Step()-t.Searched)
}

// Networks returns the outcome of a training that has ended. Their logits add up to the model's.
func (t *Training) Networks() (networks []nn.Trained) {
	if t.KeptStart {
		return t.settings.Start.Networks
	}
	w := t.spread(Even(len(t.survivors())))
	if t.Weights != nil {
		w = *t.Weights
	}
	for m, member := range t.Members {
		if w.Members[m] == 0 {
			continue
		}
		weights := member.Result()
		if member.Stopped { // it was not refitted, or diverged in its refit
			weights = t.best(m)
		}
		n := nn.Trained{Network: t.networks[m].Network, Weights: slices.Clone(weights)}
		n.Rescale(w.Members[m], w.Bias)
		networks, w.Bias = append(networks, n), nil
	}
	return networks
}
