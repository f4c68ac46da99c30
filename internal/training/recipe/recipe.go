package recipe

import (
	"cmp"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn"
)

// A Table is all that a recipe knows of the data.
type Table struct {
	Rows, Validation int  // for training, and beside those
	Ordered          bool // the validation rows are the last
	Numbers          int  // the columns of numbers and dates
	Classes          int  // 0 in regression
}

// ChooseValidation comes before the split. It takes the count of rows with a target in each class, or in all
// for regression, and the share of those that will not be held out.
func (s *Settings) ChooseValidation(counts []int, kept float64) {
	share := 0.0
	if !s.Textbook() {
		share = validationShare(counts, kept)
	}
	choose(s, "validation", &s.Validation, share)
}

// Textbook reports whether nothing may be done that was not asked for.
func (s *Settings) Textbook() bool { return s.Recipe == "plain" }

// Weighted reports whether rows count unequally.
func (s *Settings) Weighted() bool { return s.Weight != "" || s.ClassWeight == "balanced" }

// Complete chooses the settings that were not given, for each member. docs/recipes.md tabulates the choices.
func (s *Settings) Complete(t Table) {
	given := *s
	s.complete(t, 0)
	s.Members = []*Settings{s}
	for i := 1; i < s.Count; i++ {
		member, seeds := given, random.New(s.Objective.Seed, random.Member, uint64(i))
		member.complete(t, i)
		member.Objective.Seed = seeds.Uint64()
		s.Members = append(s.Members, &member)
	}
}

func (s *Settings) complete(t Table, member int) {
	s.member = member
	r := plain()
	switch s.Recipe {
	case "tabular":
		r = tabular(t, s.preset(t))
	case "quick":
		r = quick(t)
	}
	if s.Start != nil {
		r.refit = false // its outcome would not be validated, so it could be worse than the start
		if !s.Textbook() {
			r.rate *= continuingRate
		}
	}
	choose(s, "members", &s.Count, r.members)
	choose(s, "scale", &s.Features.Scale, r.scale)
	choose(s, "bins", &s.Features.Bins, r.bins)
	choose(s, "thresholds", &s.Features.Thresholds, r.thresholds)
	choose(s, "embedding", &s.Embedding, r.embedding)
	choose(s, "bin-gain", &s.Gain, r.gain)
	choose(s, "input-scale", &s.InputScale, r.inputScale)
	choose(s, "impute", &s.Features.Impute, r.impute)
	choose(s, "missing-flags", &s.Features.MissingFlags, r.missingFlags)
	choose(s, "hidden", &s.Hidden, r.hidden)
	choose(s, "activation", &s.Activation, r.activation)
	choose(s, "schedule", &s.Schedule, r.schedule)
	choose(s, "average", &s.Rule.Averaged, r.average)
	choose(s, "refit", &s.Refit, r.refit)
	choose(s, "batch", &s.Batch, r.batch)
	if s.Batch == 0 || s.Batch > t.Rows {
		s.Batch = t.Rows
	}
	steps := exact.CeilDiv(t.Rows, s.Batch)
	choose(s, "epochs", &s.Epochs, max(r.epochs, exact.CeilDiv(r.leastSteps, steps)))
	choose(s, "dropout", &s.Objective.Dropout, r.dropout)
	if s.Start != nil {
		s.adopt(member)
	}
	if s.Features.Embedded = s.Embedding > 0; !s.Features.Embedded {
		s.Gain = 0
	}
	s.Refit = s.Refit && t.Validation > 0
	if s.Rule.Method == nn.AdamW {
		choose(s, "lr", &s.Rate, r.rate)
		choose(s, "momentum", &s.Rule.Momentum, 0.9)
		choose(s, "beta2", &s.Rule.Beta2, r.beta2)
		choose(s, "weight-decay", &s.Rule.WeightDecay, r.weightDecay)
	} else {
		choose(s, "lr", &s.Rate, sgdRate)
	}
	s.Rule.Summed = s.Reduction == "sum"
	s.completeReplicas(t)
}

const (
	// sgdRate is stable for scaled inputs, with or without momentum.
	sgdRate = 0.03

	// continuingRate is the share of the rate for a trained model, which larger steps would make forget its old rows.
	continuingRate = 0.1

	// warmSteps is twice the memory of AdamW's second moment in the tabular recipe.
	warmSteps = 40

	// categoryUnits is the embedding of each large category.
	categoryUnits = 12
)

type recipe struct {
	scale, impute, schedule                                         string
	missingFlags, inputScale, average, refit                        bool
	hidden                                                          []int
	activation                                                      nn.Activation
	members, bins, thresholds, embedding, batch, epochs, leastSteps int
	gain, rate, beta2, dropout, weightDecay                         float64
}

// plain has the defaults of Adam's paper and nothing more.
func plain() recipe {
	return recipe{
		scale: "standard", impute: "mean", schedule: "constant", members: 1, hidden: []int{128, 128}, activation: nn.ReLU,
		gain: 1, batch: 256, epochs: 20, rate: 0.001, beta2: 0.999,
	}
}

// Network lays out a member's network for an encoding.
// It chooses whichever of the output and the loss was not given to suit the other.
func (s *Settings) Network(e *features.Encoding) (*nn.Network, error) {
	loss, classes := &s.Objective.Loss, len(e.Target.Classes)
	switch {
	case classes == 0:
		s.Output, *loss = cmp.Or(s.Output, nn.Linear), cmp.Or(*loss, nn.SquaredError)
	case *loss == nn.BinaryCrossEntropy || s.Output == nn.Sigmoid:
		s.Output, *loss = cmp.Or(s.Output, nn.Sigmoid), cmp.Or(*loss, nn.BinaryCrossEntropy)
	default:
		s.Output, *loss = cmp.Or(s.Output, nn.Softmax), cmp.Or(*loss, nn.CrossEntropy)
	}
	if (classes == 0) != (s.Output == nn.Linear) {
		return nil, inputerr.Errorf("--output %s does not go with --task %s: regression takes linear, and classification softmax or sigmoid", s.Output, s.Task)
	}
	net, err := s.layOut(e)
	if err != nil {
		return nil, inputerr.Errorf("--hidden: %w", err)
	}
	if s.Objective.Check(net) != nil {
		return nil, inputerr.Errorf("--loss %s does not go with --output %s and --task %s", *loss, s.Output, s.Task)
	}
	return net, nil
}

func (s *Settings) layOut(e *features.Encoding) (*nn.Network, error) {
	if s.Start != nil {
		return s.Start.Networks[s.member].Network, nil
	}
	inputs, layout := e.Shape()
	var embedding nn.Embedding
	if bins := layout.Bins(); bins != nil && s.Gain > 0 {
		embedding = nn.Embedding{Bins: bins, NumberUnits: s.Embedding, Gain: float32(s.Gain)}
	}
	if layout.Lookups > 0 {
		embedding.Categories, embedding.Values, embedding.CategoryUnits = layout.Lookups, e.EmbeddedValues(), categoryUnits
	}
	return nn.NewNetwork(nn.Architecture{
		Widths: slices.Concat([]int{inputs + embedding.Units()}, s.Hidden, []int{e.Target.Width(s.Output)}),
		Hidden: s.Activation, Output: s.Output, Embedding: embedding, InputScale: s.InputScale,
	})
}

// RateAt returns the learning rate of a step, counted from 0.
func (s *Settings) RateAt(step, steps int) float64 {
	return s.LearningRate().At(step, steps) * s.localShare(step)
}

// A LearningRate is a schedule with its highest rate.
type LearningRate struct {
	Schedule string
	Peak     float64
}

// LearningRate is that of a fit without replicas.
func (s *Settings) LearningRate() LearningRate { return LearningRate{s.Schedule, s.Rate} }

// At returns the rate of a step, counted from 0.
func (r LearningRate) At(step, steps int) float64 {
	switch r.Schedule {
	case "constant":
		return r.Peak
	case "warm":
		return r.Peak * min(float64(step+1)/warmSteps, 1)
	}
	warm := 1 + steps/20
	return r.Peak * min(float64(step+1)/float64(warm), float64(steps-step)/float64(steps-warm+1))
}
