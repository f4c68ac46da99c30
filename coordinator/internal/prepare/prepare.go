// Package prepare takes a table from its files to the shards that training reads.
package prepare

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// Options say what to read and what to train, and where an earlier try may be stored.
type Options struct {
	Data, TestData string
	Reading        table.Options
	Settings       *recipe.Settings // as the user gave them
	Out            string
	Overwrite      bool
}

// A Job is a table made ready for training.
type Job struct {
	exchange.Job
	Identity rundir.Identity
	Path     string           // of the run's directory
	Settings *recipe.Settings // with the recipe's choices
	Start    *model.Model     // of --init, or nil
	Header   []string         // every column of the table
	Notes    []features.Note  // what was said of the columns and rows
	Inputs   *rundir.Inputs   // as checkpoints keep them

	Rows       *split.Split
	Shards     []*nn.Examples
	Validation *ensemble.Rows // nil if there are none

	// Once the shards are filled, Binding, Answers and Weights have only the rows of the table that Scored lists.
	Scored  []int32
	Binding *features.Binding
	Answers *features.Answers
	Weights *features.Weights

	inferredTask   string
	numericColumns int
}

func newJob(o *Options, t *columns) *Job {
	return &Job{Path: o.Out, Settings: new(*o.Settings), Header: t.header}
}

// Table reads, splits, fits the preprocessing and fills the shards, and says what it decided.
func Table(o *Options, log phrase.Logger) (*Job, error) {
	start, err := loadStart(o.Settings)
	if err != nil {
		return nil, err
	}
	t, err := read(o, log)
	if err != nil {
		return nil, err
	}
	log.Printf("Read %s from %s.", phrase.Count(t.Rows, "row"), t.Name)
	j, err := storedJob(o, o.Out, t)
	if err == nil && j == nil {
		j, err = freshJob(o, t, log)
	} else if err == nil {
		log.Printf("Task: %s %q, with the split and preprocessing of the stored run.", j.Settings.Task, j.Settings.Target)
		for _, note := range j.Notes {
			log.Printf("%v", note)
		}
	}
	if err != nil {
		return nil, err
	}
	j.Start = start
	j.Inputs = &rundir.Inputs{Encoding: j.Binding.Encoding, InferredTask: j.inferredTask, NumericColumns: j.numericColumns, Notes: slices.Clip(j.Notes), Split: j.Rows.Pack()}
	j.ID = j.Identity.ID() + j.Inputs.Digest() // a worker keeps its shards for as long as this stays the same
	j.announce(log)
	if err := j.fillShards(); err != nil {
		return nil, err
	}
	if err := j.keepScored(t.Table); err != nil {
		return nil, err
	}
	return j, j.checkOverlap(o, log)
}

// loadStart reads the model of --init, if there is one.
func loadStart(s *recipe.Settings) (*model.Model, error) {
	if s.StartPath == "" {
		return nil, nil
	}
	file, err := s3.ReadFile(s.StartPath)
	if err != nil && s3.Is(s.StartPath) {
		return nil, fmt.Errorf("--init: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("--init: %w; give the model.safetensors of a run", inputerr.File(err))
	}
	m, err := model.Decode(file)
	if err != nil {
		return nil, inputerr.Errorf("--init %s cannot be used as a model: %w", s.StartPath, err)
	}
	return m, s.Continue(&recipe.Start{Networks: m.Networks, Encoding: m.Encoding, Checksum: fmt.Sprintf("%x", sha256.Sum256(file))})
}

// freshJob returns a new job, unless its default directory proves to hold the same run, finished.
func freshJob(o *Options, t *columns, log phrase.Logger) (*Job, error) {
	j := newJob(o, t)
	if err := j.begin(t, log); err != nil {
		return nil, err
	}
	if err := j.layOut(t); err != nil || o.Out != "" {
		return j, err
	}
	j.Path = j.Identity.DefaultPath()
	stored, err := storedJob(o, j.Path, t)
	return cmp.Or(stored, j), err
}

// layOut plans the shards and the networks, which completes the run's identity.
func (j *Job) layOut(t *columns) error {
	s := j.Settings
	if len(j.Binding.Wants()) == 0 {
		return inputerr.Errorf("%s has no column left to predict %q from", t.Name, s.Target)
	}
	j.Job = exchange.Job{Plan: shard.NewPlan(j.Rows.Training, j.Rows.Validation, s.Batch, s.Objective.Seed), Layout: j.Binding.Layout}
	j.Layout.Weighted = s.Weighted()
	if err := s.CheckReplicas(j.Plan); err != nil {
		return err
	}
	for _, member := range s.Members {
		net, err := member.Network(j.Binding.Encoding)
		if err != nil {
			return err
		}
		j.Members = append(j.Members, nn.Member{Network: net, Objective: member.Objective, Rule: member.StepRule()})
		j.Rates = append(j.Rates, member.LearningRate())
	}
	if s.SyncEvery > 1 {
		j.LocalSGD = &exchange.LocalSGD{Stride: s.SyncEvery, Replicas: s.Replicas, Outer: nn.Outer{Rate: s.OuterRate, Momentum: s.OuterMomentum}}
	}
	if most := exchange.MaxLogits / j.Members[0].Outputs(); j.Rows.Validation > most {
		return inputerr.Errorf("--validation %g takes %d rows, and the most is %d", s.Validation, j.Rows.Validation, most)
	}
	j.Identity = rundir.Identity{Data: t.fingerprint, Options: s.Values(), Arithmetic: nn.ArithmeticVersion}
	return nil
}

func (j *Job) announce(log phrase.Logger) {
	s, validating, atMost := j.Settings, "", ""
	if j.Rows.Validation > 0 {
		validating, atMost = fmt.Sprintf(", validating on %d", j.Rows.Validation), "at most "
	}
	log.Printf("Training on %s%s and holding out %d, with %s.", phrase.Count(j.Rows.Training, "row"), validating, j.Rows.Held, phrase.Count(len(j.Binding.Wants()), "column"))
	log.Printf("The %s recipe: %s%s of %s, %s in all, for:", s.Recipe, atMost, phrase.Count(s.Epochs, "epoch"),
		phrase.Count(j.Plan.StepsPerEpoch(), "step"), phrase.Count(s.Epochs*j.Plan.StepsPerEpoch(), "step"))
	for i, m := range j.Members {
		log.Printf("  network %d: widths %v, %s, %s", i+1, m.Widths, m.Hidden, phrase.Count(m.Parameters(), "parameter"))
	}
}
