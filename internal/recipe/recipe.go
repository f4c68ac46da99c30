package recipe

import (
	"cmp"
	"slices"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// Complete chooses the settings that were not given, for a number of training rows and the input columns.
// docs/options.md tabulates the choices.
func (s *Settings) Complete(rows int, columns []*table.Column) {
	r := plain()
	if s.Recipe == "tabular" {
		r = tabular(rows, columns)
	}
	choose(s, "scale", &s.Features.Scale, r.scale)
	choose(s, "bins", &s.Features.Bins, r.bins)
	choose(s, "impute", &s.Features.Impute, r.impute)
	choose(s, "missing-flags", &s.Features.MissingFlags, r.missingFlags)
	choose(s, "hidden", &s.Hidden, r.hidden)
	choose(s, "schedule", &s.Schedule, r.schedule)
	choose(s, "batch", &s.Batch, r.batch)
	choose(s, "epochs", &s.Epochs, r.epochs)
	choose(s, "dropout", &s.Objective.Dropout, r.dropout)
	if s.Rule.Method == nn.AdamW {
		choose(s, "lr", &s.Rate, r.rate)
		choose(s, "momentum", &s.Rule.Momentum, 0.9)
		choose(s, "beta2", &s.Rule.Beta2, r.beta2)
		choose(s, "weight-decay", &s.Rule.WeightDecay, r.weightDecay)
	} else {
		choose(s, "lr", &s.Rate, sgdRate)
	}
	s.Rule.Summed = s.Reduction == "sum"
	if s.Batch == 0 || s.Batch > rows {
		s.Batch = rows
	}
}

// sgdRate is stable for scaled inputs, with or without momentum.
const sgdRate = 0.03

type recipe struct {
	scale, impute, schedule           string
	missingFlags                      bool
	hidden                            []int
	bins, batch, epochs               int
	rate, beta2, dropout, weightDecay float64
}

// plain has the defaults of Adam's paper and nothing more.
func plain() recipe {
	return recipe{scale: "standard", impute: "mean", schedule: "constant", hidden: []int{128, 128}, batch: 256, epochs: 20, rate: 0.001, beta2: 0.999}
}

func tabular(rows int, columns []*table.Column) recipe {
	r := recipe{
		scale: "robust", impute: "median", missingFlags: true, schedule: "linear", hidden: []int{256, 128},
		batch: 256, rate: 0.01, beta2: 0.95, dropout: 0.15,
	}
	// A bin needs some hundreds of rows to be learned, and all bins together should not dwarf the hidden layers.
	numbers := len(slices.DeleteFunc(slices.Clone(columns), func(c *table.Column) bool { return c.Kind == table.Category }))
	r.bins = min(32, rows/300, 256/max(numbers, 1))
	// The batch doubles each time the table grows fourfold, as the gradient's noise allows.
	for size := 50_000; size <= rows && r.batch < 8192; size *= 4 {
		r.batch *= 2
	}
	// A small table needs many passes and a large one overfits after a few, so aim at a number of rows seen.
	r.epochs = min(max(700_000/rows, 4), 40)
	// Decay acts once a step, so a run of any length shrinks its weights about as much in all.
	r.weightDecay = min(float64(1000*r.batch)/float64(r.epochs*rows), 2)
	return r
}

// Network lays out the network for an input width and a number of classes, 0 in regression.
// It chooses whichever of the output and the loss was not given to suit the other.
func (s *Settings) Network(inputs, classes int) (*nn.Network, error) {
	loss := &s.Objective.Loss
	switch {
	case classes == 0:
		s.Output, *loss = cmp.Or(s.Output, nn.Linear), cmp.Or(*loss, nn.SquaredError)
	case *loss == nn.BinaryCrossEntropy || s.Output == nn.Sigmoid:
		s.Output, *loss = cmp.Or(s.Output, nn.Sigmoid), cmp.Or(*loss, nn.BinaryCrossEntropy)
	default:
		s.Output, *loss = cmp.Or(s.Output, nn.Softmax), cmp.Or(*loss, nn.CrossEntropy)
	}
	if (classes == 0) != (s.Output == nn.Linear) {
		return nil, fault.Inputf("--output %s does not go with --task %s: amounts take linear, and classes softmax or sigmoid", s.Output, s.Task)
	}
	net, err := nn.NewNetwork(nn.Architecture{
		Widths: slices.Concat([]int{inputs}, s.Hidden, []int{model.Outputs(classes, s.Output)}), Hidden: s.Activation, Output: s.Output,
	})
	if err != nil {
		return nil, fault.Inputf("--hidden: %w", err)
	}
	if s.Objective.Check(net) != nil {
		return nil, fault.Inputf("--loss %s does not go with --output %s and --task %s", *loss, s.Output, s.Task)
	}
	return net, nil
}

// RateAt returns the learning rate of a step, counted from 0.
func (s *Settings) RateAt(step, steps int) float64 {
	if s.Schedule == "constant" {
		return s.Rate
	}
	warm := 1 + steps/20
	return s.Rate * min(float64(step+1)/float64(warm), float64(steps-step)/float64(steps-warm+1))
}
