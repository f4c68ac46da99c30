package coordinator

import (
	"fmt"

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
	header   []string        // every column of the table
	notes    []features.Note // what was said of the columns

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
	if s.Start != nil && o.overwrites(s.StartPath, rundir.Model) {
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
	j.Layout.Weighted, j.Replicas = s.Weighted(), s.Replicas
	if err := s.CheckReplicas(j.Plan); err != nil {
		return nil, err
	}
	if j.Peers = o.Exchange == "peers" && o.Workers > 0; j.Peers && j.Replicas > 0 {
		log.Printf("--exchange peers has no effect with --sync-every, whose averagings go through the coordinator.")
		j.Peers = false
	}
	for _, member := range s.Members {
		net, err := member.Network(j.binding.Encoding)
		if err != nil {
			return nil, err
		}
		j.Members = append(j.Members, nn.Member{Network: net, Objective: member.Objective, Rule: member.StepRule()})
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
