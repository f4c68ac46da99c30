package coordinator

import (
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/recipe"
	"github.com/lockstep-train/lockstep/internal/table"
)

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
			j.say(log, []features.Note{features.Remark(e.Categories[i].Name, "has a value that the starting model does not know in %s. Such values stay unknown", console.Count(count, "row"))})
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

// say also keeps the notes, for the report.
func (j *job) say(log *console.Console, notes []features.Note) {
	j.notes = append(j.notes, notes...)
	for _, note := range notes {
		log.Printf("%v", note)
	}
}
