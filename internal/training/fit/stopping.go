package fit

import (
	"cmp"
	"context"
	"math"

	"github.com/lockstep-train/lockstep/internal/parallel"
)

// EarlyStopping follows a fit's validation loss. Its JSON is part of the checkpoint format.
type EarlyStopping struct {
	BestStep  int     `json:"best_step,omitempty"`
	BestLoss  float64 `json:"best_loss,omitempty"`
	GainStep  int     `json:"gain_step,omitempty"` // the last that was better than GainLoss by a margin
	GainLoss  float64 `json:"gain_loss,omitempty"`
	Validated int     `json:"validated,omitempty"` // the last step that was
	Stopped   bool    `json:"stopped,omitempty"`   // it takes no more steps
	Diverged  bool    `json:"diverged,omitempty"`  // it stopped because its loss was not finite
}

const (
	// trainedPerScored is the rows trained on for each one validated. Scoring costs
	// a third as much as training, so this keeps it to a twentieth of the time.
	trainedPerScored = 6

	// leastInterval spaces out the validations of a small table, whose cost is not in its rows.
	leastInterval = 10

	// leastPatience is the steps that a fit may go without a gain, however early it is.
	leastPatience = 150

	// margin is the share of the loss that makes a gain worth going on for.
	margin = 0.001

	// A fit is given up if, a quarter of the way or later, its loss is this many times the leader's.
	hopelessRatio = 1.25
)

// A Validation decides when fits stop. It looks only at steps and losses, never at the time.
type Validation struct {
	Loss    func(logits []float32) float64 // of the validation rows
	Outputs int                            // of the networks

	// Pretrained fits begin with a best loss, at step 0, which later steps must beat.
	Pretrained bool
}

// spacing is the steps between validations, if they may fall on any.
func (v *Validation) spacing(f *Fit) int {
	trained := trainedPerScored + v.Outputs/32 // with hundreds of classes, their losses cost the most
	return max(trained*f.Plan.Validation/f.Plan.Batch, leastInterval)
}

// interval is the spacing in whole strides of the exchange.
func (v *Validation) interval(f *Fit, stride int) int {
	return max((v.spacing(f)+stride/2)/stride, 1) * stride
}

func (v *Validation) due(f *Fit, step, stride int) bool {
	return !f.Stopped && f.Validated < step && (step%v.interval(f, stride) == 0 || step == f.Steps)
}

// validate keeps each due fit's best weights, and stops those for which more steps will not help.
func (v *Validation) validate(ctx context.Context, due, all []*Fit, x Exchange) (r Report, err error) {
	members, weights, losses := make([]int, len(due)), make([][]float32, len(due)), make([]float64, len(due))
	for i, f := range due {
		members[i], weights[i] = f.Member, f.Result()
	}
	logits, err := x.Logits(ctx, members, weights)
	if err != nil {
		return r, err
	}
	parallel.For(len(due), func(i int) { losses[i] = v.Loss(logits[i]) })
	for i, f := range due {
		loss := losses[i]
		if loss-loss != 0 { // not finite
			r.diverge(f)
			continue
		}
		f.record(loss, f.Validated == 0 && !v.Pretrained)
		r.Validation = min(loss, cmp.Or(r.Validation, loss))
	}
	leader := math.Inf(1)
	for _, f := range all {
		if !f.Diverged {
			leader = min(leader, f.BestLoss)
		}
	}
	for _, f := range due {
		f.Stopped = f.Diverged || v.shouldStop(f, leader, x.Stride())
	}
	return r, nil
}

// shouldStop is the rule of early stopping. leader is the best loss that any of the fits has had.
func (v *Validation) shouldStop(f *Fit, leader float64, stride int) bool {
	// One poor validation may be chance, so it takes three, or two of those that a long stride has spaced out.
	patience := max(leastPatience, 3*v.spacing(f), 2*v.interval(f, stride)) + f.GainStep/2
	hopeless := f.Step >= f.Steps/4 && f.BestLoss > hopelessRatio*leader
	return f.Step == f.Steps || f.Step-f.GainStep >= patience || hopeless
}

func (s *Snapshot) record(loss float64, first bool) {
	if first || loss < s.GainLoss*(1-margin) {
		s.GainStep, s.GainLoss = s.Step, loss
	}
	if first || loss < s.BestLoss {
		s.BestStep, s.BestLoss, s.Best = s.Step, loss, append(s.Best[:0], s.Result()...)
	}
	s.Validated = s.Step
}
