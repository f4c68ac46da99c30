package coordinator

import (
	"runtime"
	"slices"
	"sync"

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
	encoding *features.Encoding
	steps    int
	shards   []*nn.Examples

	holdout     *nn.Examples
	heldRows    []int32 // in the file's order
	heldAnswers []float64
}

// prepare reads, splits, fits and encodes, and says what it decided.
func prepare(path string, s *recipe.Settings, log *console.Console) (*job, error) {
	t, err := read(path, s)
	if err != nil {
		return nil, err
	}
	log.Printf("Read %s from %s.", console.Count(t.Rows, "row"), t.Name)
	column := t.Columns[0]
	labelled := features.Labelled(column)
	if len(labelled) == 0 {
		return nil, fault.Inputf("%s: the target %q has no values", t.Name, column.Name)
	} else if len(labelled) < t.Rows {
		log.Printf("Left out %s with no %q.", console.Count(t.Rows-len(labelled), "row"), column.Name)
	}
	inferTask(column, s, log)
	training, held := holdOut(t, labelled, s, log)
	target, err := fitTarget(column, labelled, training, s, log)
	if err != nil {
		return nil, err
	}

	s.Complete(len(training), t.Columns[1:])
	fitted, err := features.Fit(t.Columns[1:], training, target, s.Features)
	if err != nil {
		return nil, err
	}
	for _, sentence := range fitted.LeftOut {
		log.Printf("%s", sentence)
	}
	inputs, shape := fitted.Shape()
	if inputs == 0 {
		return nil, fault.Inputf("%s has no column left to predict %q from", t.Name, column.Name)
	}
	net, err := s.Network(inputs, len(target.Classes))
	if err != nil {
		return nil, err
	}

	j := &job{
		identity: rundir.Identity{Data: fingerprint(t), Options: s.Values(), Arithmetic: nn.ArithmeticVersion},
		settings: s, encoding: fitted.Encoding, heldRows: held,
	}
	j.Run = &wire.Run{
		ID: j.identity.ID(), Network: net, Objective: s.Objective,
		Plan: shard.NewPlan(len(training), s.Batch, s.Objective.Seed), Layout: shape.Layout,
	}
	j.steps = s.Epochs * j.Plan.StepsPerEpoch()
	log.Printf("Training on %s and holding out %d; %s and %s make %s.", console.Count(len(training), "row"), len(held),
		console.Count(len(fitted.Numbers), "numeric column"), console.Count(len(fitted.Categories), "categorical column"), console.Count(inputs, "input"))
	log.Printf("The %s recipe: widths %v, %s; %s of %s, %s in all.", s.Recipe, net.Widths, console.Count(net.Parameters(), "parameter"),
		console.Count(s.Epochs, "epoch"), console.Count(j.Plan.StepsPerEpoch(), "step"), console.Count(j.steps, "step"))
	return j, j.encode(t, fitted.Binding, training)
}

func inferTask(column *table.Column, s *recipe.Settings, log *console.Console) {
	inferred := ""
	if s.Task == "" {
		s.Task, inferred = "regress", " (inferred; --task changes it)"
		if features.LooksLikeClasses(column) {
			s.Task = "classify"
		}
	}
	log.Printf("Task: %s %q%s.", s.Task, column.Name, inferred)
}

func holdOut(t *table.Table, labelled []int32, s *recipe.Settings, log *console.Console) (training, held []int32) {
	var classes *table.Column
	if s.Task == "classify" {
		classes = t.Columns[0]
	}
	sides := split.Last(labelled, s.Holdout)
	if s.Split == "random" {
		sides = split.Random(labelled, s.Holdout, s.Objective.Seed, features.Candidates(t.Columns[1:], t.Rows, s.Features), classes)
	}
	if sides.Duplicates > 0 {
		log.Printf("Found %s, each held out only with its twins.", console.Count(sides.Duplicates, "duplicate row"))
	}
	return sides.Training, sides.Held
}

func fitTarget(column *table.Column, labelled, training []int32, s *recipe.Settings, log *console.Console) (features.Target, error) {
	if s.Task == "regress" {
		if s.Positive != "" {
			return features.Target{}, fault.Inputf("--positive needs classes: give --task classify, or leave it out")
		}
		return features.FitAmounts(column, training)
	}
	target, err := features.FitClasses(column, labelled, training, s.Positive)
	switch {
	case err != nil:
	case len(target.Classes) == 2:
		s.Positive = target.Classes[target.Positive]
		log.Printf("Of its 2 classes the positive one is %q, with %.1f%% of the training rows (--positive changes it).", s.Positive, 100*target.Shares[target.Positive])
	default:
		log.Printf("It has %d classes.", len(target.Classes))
	}
	return target, err
}

// encode fills the shards and the held-out rows. It walks the columns in order
// and scatters whole rows, which misses the cache once a row and not once a cell.
func (j *job) encode(t *table.Table, binding *features.Binding, training []int32) error {
	rows := slices.Concat(training, j.heldRows)
	answers, err := j.encoding.Target.Answers(t, t.Columns[0], rows)
	if err != nil {
		return err
	}
	j.heldAnswers = slices.Clone(answers[len(training):])

	_, all := j.encoding.Shape()
	all.Cells = make([]float32, len(rows)*all.Width())
	places, next := make([]int32, len(rows)), 0
	take := func(count int) *nn.Examples {
		part := all
		part.Cells = all.Cells[next*all.Width():][:count*all.Width()]
		next += count
		return &part
	}
	for _, dealt := range j.Plan.Deal() {
		for i, index := range dealt {
			places[index] = int32(next + i)
		}
		j.shards = append(j.shards, take(len(dealt)))
	}
	for i := next; i < len(rows); i++ {
		places[i] = int32(i)
	}
	j.holdout = take(len(j.heldRows))

	var group sync.WaitGroup
	threads := runtime.GOMAXPROCS(0)
	for thread := range threads {
		group.Go(func() {
			for i := len(rows) * thread / threads; i < len(rows)*(thread+1)/threads; i++ {
				cells := all.Row(int(places[i]))
				binding.Encode(cells, int(rows[i]))
				cells[len(cells)-1] = j.encoding.Target.Cell(answers[i])
			}
		})
	}
	group.Wait()
	return nil
}
