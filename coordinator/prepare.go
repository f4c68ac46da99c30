package coordinator

import (
	"fmt"
	"math"
	"runtime/debug"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/recipe"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/split"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// A job is a table made ready for training. It does not change.
type job struct {
	*wire.Run
	identity rundir.Identity
	settings *recipe.Settings
	steps    int

	rows    *split.Split
	binding *features.Binding
	answers *features.Answers
	shards  []*nn.Examples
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
	j := &job{settings: s}
	if err := j.fit(t, log); err != nil {
		return nil, err
	}
	inputs, layout := j.binding.Shape()
	if inputs == 0 {
		return nil, fault.Inputf("%s has no column left to predict %q from", t.Name, s.Target)
	}
	net, err := s.Network(inputs, len(j.binding.Target.Classes))
	if err != nil {
		return nil, err
	}
	if o.TestData != "" {
		if err := (apply.File{Path: o.TestData, Reading: o.Reading}).Check(j.binding.Encoding); err != nil {
			return nil, fmt.Errorf("--test-data: %w", err)
		}
	}

	j.identity = rundir.Identity{Data: fingerprint(t.Table), Options: s.Values(), Arithmetic: nn.ArithmeticVersion}
	j.Run = &wire.Run{ID: j.identity.ID(), Network: net, Objective: s.Objective, Plan: shard.NewPlan(j.rows.Training, s.Batch, s.Objective.Seed), Layout: layout}
	j.steps = s.Epochs * j.Plan.StepsPerEpoch()
	log.Printf("Training on %s and holding out %d, with %s as %s.", console.Count(j.rows.Training, "row"), j.rows.Held,
		console.Count(len(j.binding.Wants()), "column"), console.Count(inputs, "input"))
	log.Printf("The %s recipe: widths %v, %s; %s of %s, %s in all.", s.Recipe, net.Widths, console.Count(net.Parameters(), "parameter"),
		console.Count(s.Epochs, "epoch"), console.Count(j.Plan.StepsPerEpoch(), "step"), console.Count(j.steps, "step"))
	return j, j.deal()
}

// fit settles the task, the split and the encoding, in the order in which each needs the others.
func (j *job) fit(t *columns, log *console.Console) (err error) {
	s := j.settings
	say := func(sentences []string) {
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

	inputs, notes := features.Choose(t.inputs, s.Features)
	say(notes)
	if err := j.split(t, inputs, log); err != nil {
		return err
	}
	notes, err = target.Fit(j.answers, j.rows, s.Positive)
	if say(notes); err != nil {
		return err
	}
	if classes := len(target.Classes); classes == 2 {
		s.Positive = target.Classes[target.Positive]
		log.Printf("Of its 2 classes the positive one is %q, with %.3g%% of the training rows (--positive changes it).", s.Positive, 100*target.Shares[target.Positive])
	} else if classes > 2 {
		log.Printf("It has %d classes.", classes)
	}
	say(features.Leaks(inputs, &target, j.answers, j.rows))

	s.Complete(j.rows.Training, inputs)
	j.binding, notes, err = features.Fit(inputs, j.rows, target, s.Features)
	say(notes)
	return err
}

func (j *job) split(t *columns, inputs []*table.Column, log *console.Console) (err error) {
	s := j.settings
	stratified := s.Task == "classify" && t.group == nil // a group has rows of any class
	rows := split.Table{Rows: t.Rows, Keys: features.Digests(inputs, s.Features), Stratum: func(row int) int {
		switch answer := j.answers.At(row); {
		case math.IsNaN(answer):
			return -1
		case stratified:
			return int(answer)
		}
		return 0
	}}
	switch {
	case s.Split == "last" || s.Holdout == 0:
		j.rows, err = split.Last(rows, s.Holdout)
	case t.group != nil:
		rows.Keys = features.Digests([]*table.Column{t.group}, s.Features)
		if j.rows, err = split.Grouped(rows, s.Holdout, s.Objective.Seed); err == nil && j.rows.Held == 0 {
			err = fault.Inputf("--group %q has too few different values to hold any out", s.Group)
		}
	default:
		if j.rows, err = split.Random(rows, s.Holdout, s.Objective.Seed); err == nil && j.rows.Duplicates > 0 {
			log.Printf("Found %s, each held out only with its twins.", console.Count(j.rows.Duplicates, "duplicate row"))
		}
	}
	if err != nil {
		return err
	}
	if j.rows.Training == 0 {
		return fault.Inputf("%s: the target %q has no values", t.Name, s.Target)
	}
	if unused := t.Rows - j.rows.Training - j.rows.Held; unused > 0 {
		log.Printf("Left out %s with no %q.", console.Count(unused, "row"), s.Target)
	}
	return nil
}
