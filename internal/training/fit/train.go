package fit

import (
	"context"
	"errors"
	"math"
)

// A Report is what one step or one validation of a fit found.
type Report struct {
	Member int
	Step   int // that the fit has then reached

	// These are 0 for a validation.
	Steps, Rows int     // that it took
	Workers     int     // whose gradients were averaged
	Loss        float64 // the mean over those rows

	Validation float64 // the loss, or 0 for a step
}

// An Observer is given reports, which are valid until it returns. The snapshots do not change meanwhile. Its error ends the training.
type Observer func([]Report) error

// Train takes fits side by side until each has ended, and calls observe after every step and validation.
// With no validation, each takes all its steps.
func Train(ctx context.Context, fits []*Fit, x Exchange, validation *Validation, observe Observer) error {
	x.Begin(fits)
	var picked []*Fit
	var reports []Report
	pick := func(wanted func(*Fit) bool) bool {
		picked = picked[:0]
		for _, f := range fits {
			if wanted(f) {
				picked = append(picked, f)
			}
		}
		return len(picked) > 0
	}
	for synced := false; ; {
		var err error
		switch step := hindmost(fits); {
		case validation != nil && pick(func(f *Fit) bool { return validation.due(f, x.Stride()) }):
			reports, err = validation.validate(ctx, picked, x, reports[:0])
		case pick(func(f *Fit) bool { return f.Step == step && step < f.End() }):
			reports, err = takeStep(ctx, picked, x, reports[:0])
		case synced:
			return nil
		default:
			if err := x.Sync(ctx); err != nil {
				return err
			}
			synced = true
			continue // since that may have gone back some steps
		}
		synced = false
		if err == nil {
			err = observe(reports)
		}
		if err != nil && !errors.Is(err, ErrRewound) {
			return err
		}
	}
}

// hindmost returns the earliest step of any fit that has steps left.
func hindmost(fits []*Fit) int {
	step := math.MaxInt
	for _, f := range fits {
		if f.Step < f.End() {
			step = min(step, f.Step)
		}
	}
	return step
}

// takeStep leaves behind a fit whose step must be repeated, which is then the next to be picked.
func takeStep(ctx context.Context, fits []*Fit, x Exchange, reports []Report) ([]Report, error) {
	first := fits[0].Step
	outcomes, err := x.Step(ctx, fits)
	for i, o := range outcomes {
		if f := fits[i]; o.Diverged {
			f.diverge()
		} else if o.Applied {
			reports = append(reports, Report{
				Member: f.Member, Step: f.Step, Steps: f.Step - first, Rows: f.Plan.Seen(f.Step) - f.Plan.Seen(first), Workers: o.Workers, Loss: o.Loss,
			})
		}
	}
	return reports, err
}
