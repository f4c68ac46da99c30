// Package recipe holds the options that decide a model, and chooses those that
// the user left open from the table alone, never from the cluster or the clock.
package recipe

import (
	"fmt"
	"math"
	"slices"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/shard"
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
	Start     *Start // nil without a path, and until LoadStart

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
	given  map[string]*pflag.Flag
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

// Groups declares the flags.
func (s *Settings) Groups() []cli.Group {
	s.given = map[string]*pflag.Flag{}
	remember := func(title string, declare func(*pflag.FlagSet)) cli.Group {
		return cli.Group{Title: title, Declare: func(flags *pflag.FlagSet) {
			declare(flags)
			flags.VisitAll(func(f *pflag.Flag) { s.given[f.Name] = f })
		}}
	}
	return []cli.Group{
		remember("Columns and rows", s.tableFlags),
		remember("Network (the recipe chooses what has no default here)", s.networkFlags),
		remember("Training (likewise)", s.trainingFlags),
		remember("Local steps, for slow networks (likewise)", s.replicaFlags),
	}
}

func (s *Settings) tableFlags(f *pflag.FlagSet) {
	f.StringVar(&s.Target, "target", s.Target, "the `COLUMN` to predict")
	f.Var(cli.Choice(&s.Task, "classify", "regress"), "task", "what kind of target it is (default: inferred)")
	f.StringVar(&s.Positive, "positive", s.Positive, "the `LABEL` that precision and recall speak of (default: the rarer of two)")
	f.Var(cli.Names(&s.Ignore), "ignore", "columns to leave out")
	f.Var(cli.Names(&s.Features.Categorical), "categorical", "columns to read as categories, whatever they look like")
	f.Var(cli.Names(&s.Features.Numeric), "numeric", "columns to read as numbers, even if they look like identifiers")
	f.Var(cli.Names(&s.Features.KeepCase), "keep-case", "columns whose labels differ if their spelling does, such as a and A")
	f.BoolVar(&s.Features.NumericOnly, "numeric-only", s.Features.NumericOnly, "leave out every category and date")
	f.Var(cli.Share(&s.Holdout), "holdout", "the share of rows kept from training and scored; 0 for none")
	f.Var(cli.Share(&s.Validation), "validation", "the share of the other rows that choose the best step, the blend and the calibration; 0 for none (default: the recipe's)")
	f.Var(cli.Choice(&s.Split, "random", "last"), "split", "which rows are held out, and which validate")
	f.StringVar(&s.Weight, "weight", s.Weight, "a `COLUMN` that says how much each row counts in training and in the scores; it is not an input")
	f.Var(cli.Choice(&s.ClassWeight, "none", "balanced"), "class-weight", "balanced makes every class count as much as any other")
	f.StringVar(&s.Group, "group", s.Group, "a `COLUMN`, such as a customer, whose rows are held out together; it is not an input")
}

func (s *Settings) networkFlags(f *pflag.FlagSet) {
	distributions := []nn.Distribution{nn.FanIn, nn.Normal, nn.Uniform, nn.Zero}
	f.Var(cli.Choice(&s.Recipe, "tabular", "quick", "plain"), "recipe", "the best model that we know how to train, a good one soon, or the textbook's")
	f.StringVar(&s.StartPath, "init", s.StartPath, "continue from this trained `MODEL`, whose target, preprocessing and networks are kept")
	f.Var(cli.Int(&s.Count, 1, maxMembers), "members", "the networks that train side by side and are blended")
	f.Var(cli.Choice(&s.Features.Scale, "robust", "standard", "max", "none"), "scale", "how numbers are scaled")
	f.Var(cli.Int(&s.Features.Bins, 0, maxBins), "bins", "also give each number as up to N ramps between its quantiles; 0 for none")
	f.Var(cli.Int(&s.Features.Thresholds, 0, maxBins), "thresholds", "spend two of a number's bins on each of up to N places where the target changes most")
	f.Var(cli.Int(&s.Embedding, 0, maxEmbedding), "embedding", "learn N inputs from each number's bins, and some for each large category; 0 makes each bin and value an input")
	f.Var(cli.NonNegative(&s.Gain), "bin-gain", "how readily a number's embedding bends at its bins; 0 for no embedding of numbers")
	f.BoolVar(&s.InputScale, "input-scale", s.InputScale, "learn a factor for each input; =false for none")
	f.Var(cli.Choice(&s.Features.Impute, "median", "mean"), "impute", "what stands in for a missing number")
	f.BoolVar(&s.Features.MissingFlags, "missing-flags", s.Features.MissingFlags, "add an input for each column with missing cells; =false for none")
	f.Var(cli.Ints(&s.Hidden, nn.MaxIndex), "hidden", "the widths of the hidden layers, or none")
	f.Var(cli.Choice(&s.Activation, nn.HiddenActivations...), "activation", "of the hidden layers")
	f.Var(cli.Choice(&s.Output, nn.Softmax, nn.Sigmoid, nn.Linear), "output", "the last layer's activation")
	f.Var(cli.Choice(&s.Init.Weights, distributions...), "init-weights", "the first weights' `DISTRIBUTION`: fan-in, normal, uniform or zero")
	f.Var(cli.Positive(&s.Init.Scale), "init-scale", "multiplies the first weights")
	f.Var(cli.Choice(&s.Init.Biases, distributions...), "init-biases", "the first biases' `DISTRIBUTION`, likewise")
}

func (s *Settings) trainingFlags(f *pflag.FlagSet) {
	f.Var(cli.Choice(&s.Objective.Loss, nn.CrossEntropy, nn.BinaryCrossEntropy, nn.SquaredError), "loss", "the `LOSS`: cross-entropy, binary-cross-entropy, or squared-error (half the sum of squares)")
	f.Var(cli.Choice(&s.Reduction, "mean", "sum"), "reduction", "how a step's rows' gradients are combined")
	f.Var(cli.Choice(&s.Rule.Method, nn.AdamW, nn.SGD), "optimizer", "the update rule")
	f.Var(cli.Positive(&s.Rate), "lr", "the learning rate, at its peak")
	f.Var(cli.Choice(&s.Schedule, "constant", "warm", "linear"), "schedule", "warm raises the rate over the first steps, and linear also lowers it to 0")
	f.BoolVar(&s.Rule.Averaged, "average", s.Rule.Averaged, "keep a moving average of the weights as the result; =false for the weights themselves")
	f.BoolVar(&s.Refit, "refit", s.Refit, "after validation, train the chosen members again on its rows too; =false to skip that")
	f.Var(cli.Share(&s.Rule.Momentum), "momentum", "SGD's momentum (0), or AdamW's first beta (0.9)")
	f.Var(cli.Share(&s.Rule.Beta2), "beta2", "AdamW's second beta")
	f.Var(cli.IntOr(&s.Batch, math.MaxInt32, "full"), "batch", "rows in a step, over all workers")
	f.Var(cli.Int(&s.Epochs, 1, math.MaxInt32), "epochs", "passes over the training rows, unless validation stops them sooner")
	f.Var(cli.Share(&s.Objective.Dropout), "dropout", "the share of hidden units silenced for each row")
	f.Var(cli.NonNegative(&s.Rule.WeightDecay), "weight-decay", "each step shrinks weights by this times the rate")
	f.Var(cli.Choice(&s.Objective.Precision, nn.FP32, nn.BF16), "precision", "of the layers' products in training; bf16 is faster, and needs AVX-512 BF16 on every worker")
	f.Var(cli.Uint(&s.Objective.Seed), "seed", "decides the split, the shuffles, the first weights and dropout")
}

func (s *Settings) replicaFlags(f *pflag.FlagSet) {
	f.Var(cli.Int(&s.SyncEvery, 1, MaxSyncEvery), "sync-every", "the steps that each replica takes by itself between averagings; above 1 it gives another model")
	f.Var(cli.Int(&s.Replicas, 1, shard.MaxShards), "replicas", "the copies that share each batch under --sync-every, and so the most workers that compute")
	f.Var(cli.Positive(&s.OuterRate), "outer-lr", "how far the weights move towards the replicas' mean; 1 is all the way")
	f.Var(cli.Share(&s.OuterMomentum), "outer-momentum", "the share of each such move that is carried into the next")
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
		for _, flag := range slices.Concat(spentFlags, shapeFlags) {
			delete(values, flag)
		}
	}
	return values
}

func (s *Settings) spell() map[string]string {
	values := map[string]string{}
	for _, g := range new(*s).Groups() {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		g.Declare(flags)
		flags.VisitAll(func(f *pflag.Flag) { values[f.Name] = f.Value.String() })
	}
	return values
}

// choose sets a setting unless its flag was given.
func choose[T any](s *Settings, flag string, setting *T, value T) {
	if !s.isGiven(flag) {
		*setting = value
	}
}

func (s *Settings) isGiven(flag string) bool { return s.given[flag] != nil && s.given[flag].Changed }
