package coordinator

import (
	"fmt"
	"runtime/debug"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/blend"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/recipe"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/split"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// A job is a table made ready for training. It does not change.
type job struct {
	*wire.Run
	identity rundir.Identity
	settings *recipe.Settings
	header   []string // every column of the table
	notes    []string // what was said of the columns

	rows       *split.Split
	binding    *features.Binding
	answers    *features.Answers
	weights    *features.Weights
	shards     []*nn.Examples
	validation *blend.Rows // nil if there are none
}

// prepare reads, splits, fits and encodes, and says what it decided.
func prepare(o *Options, log *console.Console) (*job, error) {
	// The heap is now large arrays without pointers, which are cheap to mark, so it need not be let to double.
	defer debug.SetGCPercent(debug.SetGCPercent(30))
	s := o.Settings
	t, err := read(o, log)
	if err != nil {
		return nil, err
	}
	log.Printf("Read %s from %s.", console.Count(t.Rows, "row"), t.Name)
	j := &job{settings: s, header: t.header}
	if err := j.fit(t, log); err != nil {
		return nil, err
	}
	if len(j.binding.Wants()) == 0 {
		return nil, fault.Inputf("%s has no column left to predict %q from", t.Name, s.Target)
	}
	j.Run = &wire.Run{Plan: shard.NewPlan(j.rows.Training, j.rows.Validation, s.Batch, s.Objective.Seed), Layout: j.binding.Layout}
	j.Layout.Weighted = s.Weighted()
	for _, member := range s.Members {
		net, err := member.Network(j.binding.Encoding)
		if err != nil {
			return nil, err
		}
		j.Members = append(j.Members, nn.Member{Network: net, Objective: member.Objective})
	}
	if most := wire.MaxLogits / j.Members[0].Outputs(); j.rows.Validation > most {
		return nil, fault.Inputf("--validation %g takes %d rows, and the most is %d", s.Validation, j.rows.Validation, most)
	}
	if o.TestData != "" {
		if err := (apply.File{Path: o.TestData, Reading: o.Reading}).Check(j.binding.Encoding); err != nil {
			return nil, fmt.Errorf("--test-data: %w", err)
		}
	}

	j.identity = rundir.Identity{Data: fingerprint(t.Table), Options: s.Values(), Arithmetic: nn.ArithmeticVersion}
	j.ID = j.identity.ID()
	j.announce(log)
	return j, j.deal()
}

func (j *job) announce(log *console.Console) {
	s, validating, atMost := j.settings, "", ""
	if j.rows.Validation > 0 {
		validating, atMost = fmt.Sprintf(", validating on %d", j.rows.Validation), "at most "
	}
	log.Printf("Training on %s%s and holding out %d, with %s.", console.Count(j.rows.Training, "row"), validating, j.rows.Held, console.Count(len(j.binding.Wants()), "column"))
	log.Printf("The %s recipe: %s%s of %s, %s in all, for:", s.Recipe, atMost, console.Count(s.Epochs, "epoch"),
		console.Count(j.Plan.StepsPerEpoch(), "step"), console.Count(s.Epochs*j.Plan.StepsPerEpoch(), "step"))
	for i, m := range j.Members {
		log.Printf("  network %d: widths %v, %s, %s", i+1, m.Widths, m.Hidden, console.Count(m.Parameters(), "parameter"))
	}
}

// fit settles the task, the split and the encoding, in the order in which each needs the others.
func (j *job) fit(t *columns, log *console.Console) (err error) {
	s := j.settings
	say := func(sentences []string) {
		j.notes = append(j.notes, sentences...)
		for _, sentence := range sentences {
			log.Printf("%s", sentence)
		}
	}
	inferred := ""
	if s.Task == "" {
		if s.Task, err = features.InferTask(t.target); err != nil {
			return err
		}
		inferred = " (inferred; --task changes it)"
	}
	log.Printf("Task: %s %q%s.", s.Task, s.Target, inferred)
	target, notes, err := features.NewTarget(t.target, s.Task == "classify", s.Features)
	if say(notes); err != nil {
		return err
	}
	if j.answers, err = target.Answers(t.Table, t.target); err != nil {
		return err
	}
	if s.ClassWeight == "balanced" && target.Classes == nil {
		return fault.Inputf("--class-weight needs classes: give --task classify, or leave it out")
	}
	if j.weights, err = features.NewWeights(t.Table, t.weight, j.answers); err != nil {
		return err
	}

	inputs, notes := features.Choose(t.inputs, s.Features)
	say(notes)
	if err := j.split(t, inputs, len(target.Classes), log); err != nil {
		return err
	}
	notes, err = target.Fit(j.answers, j.rows, s.Positive)
	if say(notes); err != nil {
		return err
	}
	target.NonNegative = target.NonNegative && !s.Textbook()
	if classes := len(target.Classes); classes == 2 {
		s.Positive = target.Classes[target.Positive]
		log.Printf("Of its 2 classes the positive one is %q, with %.3g%% of the training rows (--positive changes it).", s.Positive, 100*target.Shares[target.Positive])
	} else if classes > 2 {
		log.Printf("It has %d classes.", classes)
	}
	say(features.Leaks(inputs, &target, j.answers, j.rows))

	if s.ClassWeight == "balanced" {
		j.weights.Fit(j.rows, len(target.Classes))
	} else if s.Weighted() {
		j.weights.Fit(j.rows, 0)
	}

	if !s.Textbook() {
		inputs, notes = features.Screen(inputs, &target, j.answers, j.rows, s.Features)
		say(notes)
	}
	s.Complete(recipe.Table{Rows: j.rows.Training, Validation: j.rows.Validation, Ordered: s.Split == "last", Columns: inputs, Classes: len(target.Classes)})
	j.binding, notes, err = features.Fit(inputs, j.rows, target, j.answers, s.Features)
	say(notes)
	return err
}
