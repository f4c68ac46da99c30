package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/nn"
)

// A Start is the trained model that a run continues from. It has one member for each of its networks.
type Start struct {
	Networks []nn.Trained
	Encoding *features.Encoding
	Checksum string // of its file
}

var (
	// A start leaves no use for these flags, and does not record the values that made it.
	unusedFlags = []string{"scale", "impute", "missing-flags", "bins", "thresholds", "init-weights", "init-biases", "init-scale"}

	// It settles these, which may be given if they agree.
	shapeFlags = []string{"members", "hidden", "activation", "output", "embedding", "bin-gain", "input-scale"}
)

// Continue takes the target of the model of --init, and refuses the options that contradict that model.
func (s *Settings) Continue(m *Start) error {
	s.Start = m
	target, task := &m.Encoding.Target, "classify"
	if target.Classes == nil {
		task = "regress"
	}
	switch {
	case s.Target != "" && !strings.EqualFold(s.Target, target.Name):
		return contradiction("target", s.Target, fmt.Sprintf("predicts %q", target.Name))
	case s.Task != "" && s.Task != task:
		return contradiction("task", s.Task, "has --task "+task)
	}
	s.Target, s.Task = target.Name, task

	for _, flag := range unusedFlags {
		if s.isGiven(flag) {
			return inputerr.Errorf("--%s does not go with --init, which keeps the model's preprocessing and weights: leave it out", flag)
		}
	}
	asked := s.spell()
	for member := range m.Networks {
		kept := *s
		kept.adopt(member)
		has := kept.spell()
		for _, flag := range shapeFlags {
			if s.isGiven(flag) && asked[flag] != has[flag] {
				return contradiction(flag, asked[flag], fmt.Sprintf("has a network of --%s %s", flag, cmp.Or(has[flag], "none")))
			}
		}
	}
	return nil
}

func contradiction(flag, value, fact string) error {
	return inputerr.Errorf("--%s %s contradicts the model of --init, which %s: leave it out", flag, cmp.Or(value, "none"), fact)
}

// adopt gives the settings of shapeFlags the values that made one of the start's networks.
func (s *Settings) adopt(member int) {
	n := s.Start.Networks[member]
	s.Count, s.Hidden, s.Activation, s.Output, s.InputScale = len(s.Start.Networks), hidden(n), n.Hidden, n.Output, n.InputScale
	s.Gain, _ = strconv.ParseFloat(fmt.Sprint(n.Embedding.Gain), 64) // as it was typed
	switch {
	case n.Embedding.NumberUnits > 0 || !s.Start.Encoding.Embedded:
		s.Embedding = n.Embedding.NumberUnits
	case s.Embedding == 0: // any other value would have made this network
		s.Embedding = 1
	}
}

func hidden(n nn.Trained) []int { return n.Widths[1 : len(n.Widths)-1] }

// CheckStart refuses the options that would read one of the start's columns in another way, or
// not as an input. The column is the one that the model wants, under the table's name for it.
func (s *Settings) CheckStart(name string, want table.Want) error {
	e, f := s.Start.Encoding, &s.Features
	match, isInput := e.Target.Match, want.Name != e.Target.Name
	if i := slices.IndexFunc(e.Categories, func(c features.Category) bool { return c.Name == want.Name }); i >= 0 {
		match = e.Categories[i].Match
	}
	switch quoted := strconv.Quote(name); {
	case slices.Contains(s.Ignore, name):
		return contradiction("ignore", quoted, "needs that column")
	case name == s.Group:
		return contradiction("group", quoted, "has that column as an input")
	case name == s.Weight:
		return contradiction("weight", quoted, "has that column as an input")
	case slices.Contains(f.Categorical, name) && want.Kind != table.Category:
		return contradiction("categorical", quoted, "does not read that column as categories")
	case slices.Contains(f.Numeric, name) && want.Kind != table.Number:
		return contradiction("numeric", quoted, "does not read that column as numbers")
	case slices.Contains(f.KeepCase, name) && want.Kind == table.Category && match != features.Exact:
		return contradiction("keep-case", quoted, "merges that column's spellings")
	case f.NumericOnly && isInput && want.Kind != table.Number:
		return contradiction("numeric-only", "true", "needs the column "+quoted)
	}
	return nil
}

// CheckPositive refuses a positive class, as found in the new rows' target, that is not the start's.
func (s *Settings) CheckPositive(found *features.Target) error {
	if kept := &s.Start.Encoding.Target; s.Positive != "" && found.Positive != kept.Positive {
		return contradiction("positive", strconv.Quote(s.Positive), fmt.Sprintf("has --positive %q", kept.Classes[kept.Positive]))
	}
	return nil
}
