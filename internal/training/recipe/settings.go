// Package recipe holds the options that decide a model, and chooses those that
// the user left open from the table alone, never from the cluster or the clock.
package recipe

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/nn"
)

// Settings and the data decide a model's bytes.
type Settings struct {
	Target, Task, Positive string
	Ignore                 []string
	Holdout, Validation    float64
	Weight, ClassWeight    string
	Split, Group           string
	Features               features.Options

	StartPath string
	Start     *Start // nil without a path, and until Continue

	Recipe             string
	Hidden             []int
	Activation, Output nn.Activation
	Init               nn.Init
	Embedding          int
	Gain               float64
	InputScale         bool

	Objective           nn.Objective
	Rule                nn.Rule
	Rate                float64
	Schedule, Reduction string
	Batch, Epochs       int // a batch of 0 is all rows
	Refit               bool

	SyncEvery, Replicas      int
	OuterRate, OuterMomentum float64

	// Complete gives each of Count members its own settings. The first's are these.
	Count   int
	Members []*Settings

	member int // its place among them
	given  []string
}

// These are far more than helps.
const maxBins, maxEmbedding, maxMembers = 256, 64, 64

// MaxSyncEvery is the most steps between averagings. A task lists the rate of each.
const MaxSyncEvery = 10_000

// Default returns the settings that do not depend on the recipe.
func Default() *Settings {
	return &Settings{
		Holdout: 0.2, Split: "random", Recipe: "tabular", ClassWeight: "none", Count: 1, SyncEvery: 1, Reduction: "mean",
		Objective: nn.Objective{Precision: nn.FP32},
		Init:      nn.Init{Weights: nn.FanIn, Biases: nn.Zero, Scale: 1},
		Rule:      nn.Rule{Method: nn.AdamW},
	}
}

// A Group is the options that help lists under one title.
type Group struct {
	Title string
	option.List
}

// Groups declares the options.
func (s *Settings) Groups() []Group {
	distributions := []nn.Distribution{nn.FanIn, nn.Normal, nn.Uniform, nn.Zero}
	return []Group{
		{"Columns and rows", option.List{
			option.New(option.String(&s.Target), "target", "the `COLUMN` to predict"),
			option.New(option.Choice(&s.Task, "classify", "regress"), "task", "what kind of target it is (default: inferred)"),
			option.New(option.String(&s.Positive), "positive", "the `LABEL` that precision and recall speak of (default: the rarer of two)"),
			option.New(option.Names(&s.Ignore), "ignore", "columns to leave out"),
			option.New(option.Names(&s.Features.Categorical), "categorical", "columns to read as categories, whatever they look like"),
			option.New(option.Names(&s.Features.Numeric), "numeric", "columns to read as numbers, even if they look like identifiers"),
			option.New(option.Names(&s.Features.KeepCase), "keep-case", "columns whose labels differ if their spelling does, such as a and A"),
			option.New(option.Bool(&s.Features.NumericOnly), "numeric-only", "leave out every category and date"),
			option.New(option.Share(&s.Holdout), "holdout", "the share of rows kept from training and scored; 0 for none"),
			option.New(option.Share(&s.Validation), "validation", "the share of the other rows that choose the best step, the ensemble's weights and the calibration; 0 for none (default: the recipe's)"),
			option.New(option.Choice(&s.Split, "random", "last"), "split", "which rows are held out, and which validate"),
			option.New(option.String(&s.Weight), "weight", "a `COLUMN` that says how much each row counts in training and in the scores; it is not an input"),
			option.New(option.Choice(&s.ClassWeight, "none", "balanced"), "class-weight", "balanced makes every class count as much as any other"),
			option.New(option.String(&s.Group), "group", "a `COLUMN`, such as a customer, whose rows are held out together; it is not an input"),
		}},
		{"Network (the recipe chooses what has no default here)", option.List{
			option.New(option.Choice(&s.Recipe, "tabular", "quick", "plain"), "recipe", "the best model that we know how to train, a good one soon, or the textbook's"),
			option.New(option.String(&s.StartPath), "init", "continue from this trained `MODEL`, whose target, preprocessing and networks are kept"),
			option.New(option.Int(&s.Count, 1, maxMembers), "members", "the networks of the ensemble, which train side by side (default: the recipe's)"),
			option.New(option.Choice(&s.Features.Scale, "robust", "standard", "max", "none"), "scale", "how numbers are scaled"),
			option.New(option.Int(&s.Features.Bins, 0, maxBins), "bins", "also give each number a piecewise-linear encoding with up to N bins between its quantiles; 0 for none"),
			option.New(option.Int(&s.Features.Thresholds, 0, maxBins), "thresholds", "spend two of a number's bins on each of up to N places where the target changes most"),
			option.New(option.Int(&s.Embedding, 0, maxEmbedding), "embedding", "learn N inputs from each number's bins, and some for each large category; 0 makes each bin and value an input"),
			option.New(option.NonNegative(&s.Gain), "bin-gain", "the weight of a number's bins in its embedding, beside the number itself; 0 for no embedding of numbers"),
			option.New(option.Bool(&s.InputScale), "input-scale", "learn a factor for each input; =false for none"),
			option.New(option.Choice(&s.Features.Impute, "median", "mean"), "impute", "what stands in for a missing number"),
			option.New(option.Bool(&s.Features.MissingFlags), "missing-flags", "add an input for each column with missing cells; =false for none"),
			option.New(option.Ints(&s.Hidden, nn.MaxIndex), "hidden", "the widths of the hidden layers, or none"),
			option.New(option.Choice(&s.Activation, nn.HiddenActivations...), "activation", "of the hidden layers"),
			option.New(option.Choice(&s.Output, nn.Softmax, nn.Sigmoid, nn.Linear), "output", "the last layer's activation"),
			option.New(option.Choice(&s.Init.Weights, distributions...), "init-weights", "the first weights' `DISTRIBUTION`: fan-in, normal, uniform or zero"),
			option.New(option.Positive(&s.Init.Scale), "init-scale", "multiplies the first weights"),
			option.New(option.Choice(&s.Init.Biases, distributions...), "init-biases", "the first biases' `DISTRIBUTION`, likewise"),
		}},
		{"Training (the recipe chooses what has no default here)", option.List{
			option.New(option.Choice(&s.Objective.Loss, nn.Losses...), "loss", "the `LOSS` to minimize, one of "+option.Spell(nn.Losses)),
			option.New(option.Choice(&s.Reduction, "mean", "sum"), "reduction", "how a step's rows' gradients are combined"),
			option.New(option.Choice(&s.Rule.Method, nn.AdamW, nn.SGD), "optimizer", "the update rule"),
			option.New(option.Positive(&s.Rate), "lr", "the learning rate, at its peak"),
			option.New(option.Choice(&s.Schedule, "constant", "warm", "linear"), "schedule", "warm raises the rate over the first steps, and linear also lowers it to 0"),
			option.New(option.Bool(&s.Rule.Averaged), "average", "keep a moving average of the weights as the result; =false for the weights themselves"),
			option.New(option.Bool(&s.Refit), "refit", "after validation, train the chosen members again on its rows too; =false to skip that"),
			option.New(option.Share(&s.Rule.Momentum), "momentum", "SGD's momentum (0), or AdamW's first beta (0.9)"),
			option.New(option.Share(&s.Rule.Beta2), "beta2", "AdamW's second beta"),
			option.New(option.IntOr(&s.Batch, math.MaxInt32, "full"), "batch", "rows in a step, over all workers (default: the recipe's)"),
			option.New(option.Int(&s.Epochs, 1, math.MaxInt32), "epochs", "passes over the training rows, unless validation stops them sooner"),
			option.New(option.Share(&s.Objective.Dropout), "dropout", "the share of hidden units silenced for each row"),
			option.New(option.NonNegative(&s.Rule.WeightDecay), "weight-decay", "each step shrinks weights by this times the rate"),
			option.New(option.Choice(&s.Objective.Precision, nn.FP32, nn.BF16), "precision", "of the layers' products in training; bf16 is faster, and needs AVX-512 BF16 on every worker"),
			option.New(option.Uint(&s.Objective.Seed), "seed", "decides the split, the shuffles, the first weights and dropout"),
		}},
		{"Local SGD, for slow networks", option.List{
			option.New(option.Int(&s.SyncEvery, 1, MaxSyncEvery), "sync-every", "the steps that each replica takes by itself between averagings; above 1 it gives another model"),
			option.New(option.Int(&s.Replicas, 1, shard.MaxShards), "replicas", "the copies that share each batch under --sync-every, and so the most workers that compute"),
			option.New(option.Positive(&s.OuterRate), "outer-lr", "how far the weights move towards the replicas' mean; 1 is all the way"),
			option.New(option.Share(&s.OuterMomentum), "outer-momentum", "the share of each such move that is carried into the next"),
		}},
	}
}

func (s *Settings) options() (all option.List) {
	for _, g := range s.Groups() {
		all = append(all, g.List...)
	}
	return all
}

// Set gives an option the user's value, which the recipe then leaves alone.
func (s *Settings) Set(name, text string) error {
	o, found := s.options().Find(name)
	if !found {
		return errors.New("there is no such option")
	}
	s.given = append(s.given, name)
	return o.Set(text)
}

// Given lists the options that the user has set.
func (s *Settings) Given() option.List {
	return slices.DeleteFunc(s.options(), func(o option.Option) bool { return !s.isGiven(o.Name) })
}

// inert holds the values at which these options do nothing. They are then no part of
// a run's identity, so that adding an option leaves the runs without it as they were.
var inert = map[string]string{
	"validation": "0", "weight": "", "class-weight": "none", "members": "1", "embedding": "0", "thresholds": "0",
	"bin-gain": "0", "input-scale": "false", "average": "false", "refit": "false", "precision": "fp32",
	"init": "", "sync-every": "1", "replicas": "0", "outer-lr": "0", "outer-momentum": "0",
}

// Inert returns the value that a flag has if Values leaves it out.
func Inert(flag string) string { return inert[flag] }

// Values spells every setting as its flag does, by name, and those in which a later member differs.
// A start is spelt by its checksum, which stands for all that it settles.
func (s *Settings) Values() map[string]string {
	first, values := s.identify(), s.identify()
	for flag, value := range inert {
		if values[flag] == value {
			delete(values, flag)
		}
	}
	for i, member := range s.Members[1:] {
		for flag, value := range member.identify() {
			if value != first[flag] {
				values[fmt.Sprintf("%s (member %d)", flag, i+2)] = value
			}
		}
	}
	return values
}

func (s *Settings) identify() map[string]string {
	values := s.spell()
	if s.Start != nil {
		values["init"] = s.Start.Checksum
		for _, flag := range slices.Concat(unusedFlags, shapeFlags) {
			delete(values, flag)
		}
	}
	return values
}

func (s *Settings) spell() map[string]string {
	values := map[string]string{}
	for _, o := range s.options() {
		values[o.Name] = o.String()
	}
	return values
}

// choose sets a setting unless its flag was given.
func choose[T any](s *Settings, flag string, setting *T, value T) {
	if !s.isGiven(flag) {
		*setting = value
	}
}

func (s *Settings) isGiven(flag string) bool { return slices.Contains(s.given, flag) }
