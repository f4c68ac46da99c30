package prepare

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
)

// begin makes the inputs of a new run.
func (j *Job) begin(t *columns, log phrase.Logger) (err error) {
	s, makeInputs, how, classify := j.Settings, j.fit, "", false
	switch {
	case s.Start != nil:
		makeInputs, how = j.inherit, ", continuing from "+s.StartPath
	case s.Task == "":
		if s.Task, how, err = features.InferTask(t.target); err != nil {
			return err
		}
		j.inferredTask, how, classify = s.Task, " (inferred, since "+how+"; --task changes it)", s.Task == "classify"
	}
	log.Printf("Task: %s %q%s.", s.Task, s.Target, how)
	if s.ClassWeight == "balanced" && s.Task == "regress" {
		return inputerr.Errorf("--class-weight needs classes: give --task classify, or leave it out")
	}
	if s.Task == "regress" || classify {
		if err := features.CheckOutliers(t.Table, t.target, t.weight, classify); err != nil {
			return err
		}
	}
	// Duplicates go by all of the table's columns, used or not. Those that may only name rows count only in a table that has little else.
	describing, doubtful, identifiers := features.Describing(t.others)
	if err := makeInputs(t, j.splitter(t, features.Digests(describing, features.Options{}), features.Digests(t.others, features.Options{})), log); err != nil {
		return err
	}
	if s.Split == "last" {
		j.say(log, features.Unordered(t.others, j.Rows))
	} else if s.Group == "" {
		j.say(log, countDuplicates(j.Rows, slices.Concat(describing, doubtful, []*table.Column{t.target}), identifiers))
		j.say(log, j.Binding.SharedRows(describing, j.Answers, j.Rows))
	}
	if s.Start == nil && !s.Textbook() {
		j.say(log, j.Binding.FitLinear(j.Answers, j.Rows))
	}
	if s.Task == "regress" {
		j.say(log, j.Binding.Dominating(t.Table, t.target, t.weight))
	}
	return nil
}

// fit settles the split and the encoding, in the order in which each needs the other.
func (j *Job) fit(t *columns, draw splitter, log phrase.Logger) (err error) {
	s := j.Settings
	target, notes, err := features.NewTarget(t.target, s.Task == "classify", s.Features)
	if j.say(log, notes); err != nil {
		return err
	}

	inputs, notes := features.Choose(t.inputs, s.Features)
	j.say(log, notes)
	if target, err = j.fitTarget(t, target, draw, log); err != nil {
		return err
	}
	target.NonNegative, target.Weighting = target.NonNegative && !s.Textbook(), j.Weights.Weighting(j.Rows, len(target.Classes))
	if classes := len(target.Classes); classes == 2 {
		log.Printf("Of its 2 classes the positive one is %q, with %.3g%% of the training rows (--positive changes it).", s.Positive, 100*target.Shares[target.Positive])
	} else if classes > 2 {
		log.Printf("It has %d classes.", classes)
	}
	j.say(log, features.Leaks(inputs, &target, j.Answers, j.Rows))

	if !s.Textbook() {
		inputs, notes = features.Screen(inputs, &target, j.Answers, j.Rows, s.Features)
		j.say(log, notes)
	}
	j.complete(countNumeric(inputs), &target)
	j.Binding, notes, err = features.Fit(inputs, j.Rows, target, j.Answers, s.Features)
	if j.say(log, notes); err == nil {
		j.Binding.Conventions = t.Conventions
	}
	return err
}

// inherit is fit for a run that continues from a model, whose encoding it keeps.
func (j *Job) inherit(t *columns, draw splitter, log phrase.Logger) error {
	e := *j.Settings.Start.Encoding
	found, err := j.fitTarget(t, e.Target, draw, log)
	if err != nil {
		return err
	}
	if e.Target.NonNegative && !found.NonNegative {
		e.Target.NonNegative = false
		log.Printf("Some values of this target are negative, so predictions may now be too.")
	}
	// The constant guess is that of these rows, since an old one would be easy to beat.
	e.Conventions, e.Target.Shares, e.Target.Mean, e.Target.Weighting = t.Conventions, found.Shares, nil, j.Weights.Weighting(j.Rows, len(found.Classes))
	if found.Classes == nil {
		e.Target.Mean = &found.Center
	}
	j.say(log, features.Leaks(t.inputs, &found, j.Answers, j.Rows))
	j.complete(countNumeric(t.inputs), &e.Target)

	j.Binding = e.Bind(t.inputs)
	unseen := make([]int, len(e.Categories))
	j.Binding.CountUnseen(unseen)
	for i, count := range unseen {
		if count > 0 {
			j.say(log, []features.Note{features.Remark(e.Categories[i].Name, "has a value that the starting model does not know in %s. Such values stay unknown", phrase.Count(count, "row"))})
		}
	}
	return nil
}

// fitTarget splits the rows and fits a copy of the target to them. It settles --positive by that or by the starting model.
func (j *Job) fitTarget(t *columns, target features.Target, draw splitter, log phrase.Logger) (features.Target, error) {
	s := j.Settings
	if err := j.assign(t, &target, draw, log); err != nil {
		return target, err
	}
	notes, err := target.Fit(j.Answers, j.Rows, s.Positive)
	j.say(log, notes)
	if err == nil && s.Start != nil {
		err = s.CheckPositive(&target)
		target.Positive = s.Start.Encoding.Target.Positive
	}
	if err == nil && len(target.Classes) == 2 {
		s.Positive = target.Classes[target.Positive]
	}
	return target, err
}

// assign gives each row its answer, its side of the split and its weight.
func (j *Job) assign(t *columns, target *features.Target, draw splitter, log phrase.Logger) (err error) {
	s := j.Settings
	if j.Answers, err = target.Answers(t.Table, t.target); err != nil {
		return err
	}
	if j.Weights, err = features.NewWeights(t.Table, t.weight, j.Answers); err != nil {
		return err
	}
	if err := j.split(t, len(target.Classes), draw, log); err != nil {
		return err
	}
	if s.ClassWeight == "balanced" {
		j.Weights.Fit(j.Rows, len(target.Classes))
	} else if s.Weighted() {
		j.Weights.Fit(j.Rows, 0)
	}
	return nil
}

func countNumeric(columns []*table.Column) int {
	return len(slices.DeleteFunc(slices.Clone(columns), func(c *table.Column) bool { return c.Kind == table.Category }))
}

// complete has the recipe choose what the options left open.
func (j *Job) complete(numericColumns int, target *features.Target) {
	s := j.Settings
	j.numericColumns = numericColumns
	s.Complete(recipe.Table{Rows: j.Rows.Training, Validation: j.Rows.Validation, Ordered: s.Split == "last", Numbers: numericColumns, Classes: len(target.Classes)})
}

// say also keeps the notes, for the report.
func (j *Job) say(log phrase.Logger, notes []features.Note) {
	j.Notes = append(j.Notes, notes...)
	for _, note := range notes {
		log.Printf("%v", note)
	}
}
