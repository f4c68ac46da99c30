package coordinator

import (
	"cmp"
	"fmt"
	"slices"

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
	path     string // of the run's directory
	settings *recipe.Settings
	header   []string        // every column of the table
	notes    []features.Note // what was said of the columns and rows

	inputs         *rundir.Inputs // as checkpoints keep them
	inferredTask   string
	numericColumns int

	rows       *split.Split
	scored     []int32 // once the shards are dealt, the only rows that binding and answers have
	binding    *features.Binding
	answers    *features.Answers
	weights    *features.Weights
	shards     []*nn.Examples
	validation *blend.Rows // nil if there are none
}

func newJob(o *Options, t *columns) *job {
	return &job{path: o.Out, settings: new(*o.Settings), header: t.header}
}

// prepare reads, splits, fits and encodes, and says what it decided.
func prepare(o *Options, log *console.Console) (*job, error) {
	if err := o.Settings.LoadStart(); err != nil {
		return nil, err
	}
	t, err := read(o, log)
	if err != nil {
		return nil, err
	}
	log.Printf("Read %s from %s.", console.Count(t.Rows, "row"), t.Name)
	j, err := storedJob(o, o.Out, t)
	if err == nil && j == nil {
		j, err = freshJob(o, t, log)
	} else if err == nil {
		log.Printf("Task: %s %q, with the split and preprocessing of the stored run.", j.settings.Task, j.settings.Target)
		for _, note := range j.notes {
			log.Printf("%v", note)
		}
	}
	if err != nil {
		return nil, err
	}
	*o.Settings = *j.settings // so that the flags have the values that were chosen
	j.inputs = &rundir.Inputs{Encoding: j.binding.Encoding, InferredTask: j.inferredTask, NumericColumns: j.numericColumns, Notes: slices.Clip(j.notes), Split: j.rows.Pack()}
	j.ID = j.identity.ID() + j.inputs.Digest() // a worker keeps its shards for as long as this stays the same
	if j.Peers = o.Exchange == "peers" && o.Workers > 0; j.Peers && j.Replicas > 0 {
		log.Printf("--exchange peers has no effect with --sync-every, whose averagings go through the coordinator.")
		j.Peers = false
	}
	j.announce(log)
	if err := j.deal(); err != nil {
		return nil, err
	}
	if err := j.keepScored(t.Table); err != nil {
		return nil, err
	}
	return j, j.checkOverlap(o, log)
}

// freshJob returns a new job, unless its default directory proves to hold the same run, finished.
func freshJob(o *Options, t *columns, log *console.Console) (*job, error) {
	j := newJob(o, t)
	if err := j.begin(t, log); err != nil {
		return nil, err
	}
	if err := j.layOut(t); err != nil || o.Out != "" {
		return j, err
	}
	j.path = j.identity.DefaultPath()
	stored, err := storedJob(o, j.path, t)
	return cmp.Or(stored, j), err
}

// layOut plans the shards and the networks, which completes the run's identity.
func (j *job) layOut(t *columns) error {
	s := j.settings
	if len(j.binding.Wants()) == 0 {
		return fault.Inputf("%s has no column left to predict %q from", t.Name, s.Target)
	}
	j.Run = &wire.Run{Plan: shard.NewPlan(j.rows.Training, j.rows.Validation, s.Batch, s.Objective.Seed), Layout: j.binding.Layout}
	j.Layout.Weighted, j.Replicas = s.Weighted(), s.Replicas
	if err := s.CheckReplicas(j.Plan); err != nil {
		return err
	}
	for _, member := range s.Members {
		net, err := member.Network(j.binding.Encoding)
		if err != nil {
			return err
		}
		j.Members = append(j.Members, nn.Member{Network: net, Objective: member.Objective, Rule: member.StepRule()})
	}
	if most := wire.MaxLogits / j.Members[0].Outputs(); j.rows.Validation > most {
		return fault.Inputf("--validation %g takes %d rows, and the most is %d", s.Validation, j.rows.Validation, most)
	}
	j.identity = rundir.Identity{Data: t.fingerprint, Options: s.Values(), Arithmetic: nn.ArithmeticVersion}
	return nil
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
