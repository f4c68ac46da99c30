package fit

import (
	"context"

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
)

// A Validation decides when fits stop. It looks only at a fit's own steps and losses, never at the time or at other fits.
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

func (v *Validation) due(f *Fit, stride int) bool {
	return !f.Stopped && f.Validated < f.Step && (f.Step%v.interval(f, stride) == 0 || f.Step == f.Steps)
}

// validate keeps each due fit's best weights, and stops those for which more steps will not help.
func (v *Validation) validate(ctx context.Context, due []*Fit, x Exchange, reports []Report) ([]Report, error) {
	members, weights, losses := make([]int, len(due)), make([][]float32, len(due)), make([]float64, len(due))
	for i, f := range due {
		members[i], weights[i] = f.Member, f.Result()
	}
	logits, err := x.Logits(ctx, members, weights)
	if err != nil {
		return nil, err
	}
	parallel.For(len(due), func(i int) { losses[i] = v.Loss(logits[i]) })
	for i, f := range due {
		if loss := losses[i]; loss-loss != 0 { // not finite
			f.diverge()
		} else {
			f.record(loss, f.Validated == 0 && !v.Pretrained)
			f.Stopped, reports = f.Step >= v.lastStep(f, x.Stride()), append(reports, Report{Member: f.Member, Step: f.Step, Validation: loss})
		}
	}
	return reports, nil
}

// lastStep is the rule of early stopping: the step from which a fit stops, unless it gains before that.
func (v *Validation) lastStep(f *Fit, stride int) int {
	// One poor validation may be chance, so it takes three, or two of those that a long stride has spaced out.
	patience := max(leastPatience, 3*v.spacing(f), 2*v.interval(f, stride)) + f.GainStep/2
	return min(f.GainStep+patience, f.Steps)
}

// StepsLeft guesses how many more steps a fit will take. It only serves to place the fit. v may be nil.
func (v *Validation) StepsLeft(f *Fit) int {
	if v == nil {
		return max(f.Steps-f.Step, 1)
	}
	// A fit that has just gained tends to gain again, and one that has barely begun tends to go a third of the way.
	end := v.lastStep(f, 1)
	end = max(end+(end-f.Step), f.Steps/3)
	return max(min(end, f.Steps)-f.Step, min(v.spacing(f), f.Steps-f.Step), 1)
}

func (s *Snapshot) diverge() { s.Diverged, s.Stopped = true, true }

func (s *Snapshot) record(loss float64, first bool) {
	if first || loss < s.GainLoss*(1-margin) {
		s.GainStep, s.GainLoss = s.Step, loss
	}
	if first || loss < s.BestLoss {
		s.BestStep, s.BestLoss, s.Best = s.Step, loss, append(s.Best[:0], s.Result()...)
	}
	s.Validated = s.Step
}
