package fit

import (
	"context"
	"errors"
)

// A Report is what one step or one validation found.
type Report struct {
	Rows       int     // that it trained on: none if it validated, or must be repeated
	Loss       float64 // their mean, over the fits
	Validation float64 // the lowest validation loss, or 0 if it did not validate
	Diverged   []*Fit  // those that it stopped because their loss was not finite
}

// Train takes fits side by side until each has ended, and calls observe after every step and validation.
// With no validation, each takes all its steps. An error from observe ends the training.
func Train(ctx context.Context, fits []*Fit, x Exchange, validation *Validation, observe func(Report) error) error {
	x.Begin(fits)
	var picked []*Fit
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
		var report Report
		var err error
		switch step, _ := Progress(fits); {
		case validation != nil && pick(func(f *Fit) bool { return validation.due(f, step, x.Stride()) }):
			report, err = validation.validate(ctx, picked, fits, x)
		case pick(func(f *Fit) bool { return f.Step == step && step < f.End() }):
			report, err = takeStep(ctx, picked, x)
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
			err = observe(report)
		}
		if err != nil && !errors.Is(err, ErrRewound) {
			return err
		}
	}
}

// takeStep leaves behind a fit whose step must be repeated, which is then the next to be picked.
func takeStep(ctx context.Context, fits []*Fit, x Exchange) (r Report, err error) {
	first, plan := fits[0].Step, fits[0].Plan
	outcomes, err := x.Step(ctx, fits)
	if err != nil {
		return r, err
	}
	repeated := false
	for i, o := range outcomes {
		r.Loss, r.Rows, repeated = r.Loss+o.Loss/float64(len(fits)), max(r.Rows, plan.Seen(fits[i].Step)-plan.Seen(first)), repeated || !o.Applied
		if o.Diverged {
			r.diverge(fits[i])
		}
	}
	if repeated {
		r.Rows = 0
	}
	return r, nil
}

func (r *Report) diverge(f *Fit) {
	f.Diverged, f.Stopped, r.Diverged = true, true, append(r.Diverged, f)
}
