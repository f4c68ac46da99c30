package coordinator

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/blend"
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
	header   []string // every column of the table
	notes    []string // what was said of the columns

	rows       *split.Split
	scored     []int32 // once the shards are dealt, the only rows that binding and answers have
	binding    *features.Binding
	answers    *features.Answers
	weights    *features.Weights
	shards     []*nn.Examples
	validation *blend.Rows // nil if there are none
}

// prepare reads, splits, fits and encodes, and says what it decided.
func prepare(o *Options, log *console.Console) (*job, error) {
	s := o.Settings
	if err := s.LoadStart(); err != nil {
		return nil, err
	}
	if s.Start != nil && o.Out != "" && sameFile(s.StartPath, filepath.Join(o.Out, rundir.Model)) {
		return nil, fault.Inputf("--out %s would lose the model of --init, which a resume needs: choose another directory", o.Out)
	}
	t, err := read(o, log)
	if err != nil {
		return nil, err
	}
	log.Printf("Read %s from %s.", console.Count(t.Rows, "row"), t.Name)
	j := &job{settings: s, header: t.header}
	settle := j.fit
	if s.Start != nil {
		settle = j.inherit
	}
	if err := settle(t, log); err != nil {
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
	if err := j.deal(); err != nil {
		return nil, err
	}
	return j, j.keepScored(t.Table)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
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
	inferred := ""
	if s.Task == "" {
		if s.Task, err = features.InferTask(t.target); err != nil {
			return err
		}
		inferred = " (inferred; --task changes it)"
	}
	log.Printf("Task: %s %q%s.", s.Task, s.Target, inferred)
	target, notes, err := features.NewTarget(t.target, s.Task == "classify", s.Features)
	if j.say(log, notes); err != nil {
		return err
	}

	inputs, notes := features.Choose(t.inputs, s.Features)
	j.say(log, notes)
	if err := j.assign(t, inputs, &target, log); err != nil {
		return err
	}
	notes, err = target.Fit(j.answers, j.rows, s.Positive)
	if j.say(log, notes); err != nil {
		return err
	}
	target.NonNegative = target.NonNegative && !s.Textbook()
	if classes := len(target.Classes); classes == 2 {
		s.Positive = target.Classes[target.Positive]
		log.Printf("Of its 2 classes the positive one is %q, with %.3g%% of the training rows (--positive changes it).", s.Positive, 100*target.Shares[target.Positive])
	} else if classes > 2 {
		log.Printf("It has %d classes.", classes)
	}
	j.say(log, features.Leaks(inputs, &target, j.answers, j.rows))

	if !s.Textbook() {
		inputs, notes = features.Screen(inputs, &target, j.answers, j.rows, s.Features)
		j.say(log, notes)
	}
	j.complete(inputs, &target)
	j.binding, notes, err = features.Fit(inputs, j.rows, target, j.answers, s.Features)
	j.say(log, notes)
	return err
}

// inherit is fit for a run that continues from a model, whose encoding it keeps.
func (j *job) inherit(t *columns, log *console.Console) error {
	s, e := j.settings, *j.settings.Start.Encoding
	log.Printf("Task: %s %q, continuing from %s.", s.Task, s.Target, s.StartPath)
	if err := j.assign(t, t.inputs, &e.Target, log); err != nil {
		return err
	}
	found := e.Target
	notes, err := found.Fit(j.answers, j.rows, s.Positive)
	if j.say(log, notes); err != nil {
		return err
	}
	if err := s.CheckPositive(&found); err != nil {
		return err
	}
	if len(found.Classes) == 2 {
		s.Positive = e.Target.Classes[e.Target.Positive]
	}
	if e.Target.NonNegative && !found.NonNegative {
		e.Target.NonNegative = false
		log.Printf("Some of these amounts are negative, so predictions may now be too.")
	}
	j.say(log, features.Leaks(t.inputs, &found, j.answers, j.rows))
	j.complete(t.inputs, &e.Target)

	j.binding = e.Bind(t.inputs)
	unseen := make([]int, len(e.Categories))
	j.binding.CountUnseen(unseen)
	for i, count := range unseen {
		if count > 0 {
			log.Printf("Column %q has a value that the starting model does not know in %s. Such values stay unknown.", e.Categories[i].Name, console.Count(count, "row"))
		}
	}
	return nil
}

// assign gives each row its answer, its side of the split and its weight.
func (j *job) assign(t *columns, inputs []*table.Column, target *features.Target, log *console.Console) (err error) {
	s := j.settings
	if j.answers, err = target.Answers(t.Table, t.target); err != nil {
		return err
	}
	if s.ClassWeight == "balanced" && target.Classes == nil {
		return fault.Inputf("--class-weight needs classes: give --task classify, or leave it out")
	}
	if j.weights, err = features.NewWeights(t.Table, t.weight, j.answers); err != nil {
		return err
	}
	if err := j.split(t, inputs, len(target.Classes), log); err != nil {
		return err
	}
	if s.ClassWeight == "balanced" {
		j.weights.Fit(j.rows, len(target.Classes))
	} else if s.Weighted() {
		j.weights.Fit(j.rows, 0)
	}
	return nil
}

// complete has the recipe choose what the options left open.
func (j *job) complete(inputs []*table.Column, target *features.Target) {
	s := j.settings
	s.Complete(recipe.Table{Rows: j.rows.Training, Validation: j.rows.Validation, Ordered: s.Split == "last", Columns: inputs, Classes: len(target.Classes)})
}

// say also keeps the sentences, for the report.
func (j *job) say(log *console.Console, sentences []string) {
	j.notes = append(j.notes, sentences...)
	for _, sentence := range sentences {
		log.Printf("%s", sentence)
	}
}
