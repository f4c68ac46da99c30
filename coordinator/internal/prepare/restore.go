package prepare

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/store/safetensors"
)

var quiet phrase.Logger

// storedJob returns the job of a run in out that is the one that the options ask for, with
// the split and preprocessing that it was trained on. It returns nil if there is none.
func storedJob(o *Options, out string, t *columns) (*Job, error) {
	wanted := rundir.Identity{Data: t.fingerprint, Options: map[string]string{"target": o.Settings.Target}}
	for _, stored := range rundir.Find(out, wanted, o.Overwrite) {
		j := newJob(o, t)
		inputs, err := stored.Inputs()
		switch {
		case errors.Is(err, rundir.ErrNoInputs):
			err = j.migrate(t)
		case errors.Is(err, safetensors.ErrVersion), err == nil && inputs == nil: // opening its directory handles these
			continue
		case err == nil:
			err = j.restore(t, inputs)
		}
		if err == nil {
			err = j.layOut(t)
		}
		if err == nil && j.Identity.ID() == stored.ID() {
			j.Path = stored.Path
			return j, nil
		} else if err != nil && !inputerr.Is(err) { // options that do not suit a run are not its own
			return nil, err
		}
	}
	return nil, nil
}

// restore is fit for a run whose checkpoints have its inputs.
func (j *Job) restore(t *columns, stored *rundir.Inputs) (err error) {
	s, e := j.Settings, stored.Encoding
	if s.Task = cmp.Or(s.Task, stored.InferredTask); s.Task == "" {
		if s.Task, _, err = features.InferTask(t.target); err != nil {
			return err
		}
	}
	unpack := func(rows split.Table, _ split.Shares) (*split.Split, error) { return split.Unpack(rows, stored.Split) }
	if _, err := j.fitTarget(t, e.Target, unpack, quiet); err != nil {
		return err
	}
	var inputs []*table.Column
	for _, want := range e.Wants() {
		i := slices.IndexFunc(t.inputs, func(c *table.Column) bool { return c.Name == want.Name })
		if s.Start != nil { // they were read in its order, perhaps under another spelling
			i = len(inputs)
		}
		if i < 0 || i >= len(t.inputs) {
			return inputerr.Errorf("the run needs the column %q", want.Name)
		}
		inputs = append(inputs, t.inputs[i])
	}
	j.Binding, j.Notes, j.inferredTask = e.Bind(inputs), stored.Notes, stored.InferredTask
	j.complete(stored.NumericColumns, &e.Target)
	return nil
}

// migrate makes the inputs of a run whose checkpoints are of version 1 or 2, as the release that wrote them did:
// any few whole numbers were classes, only the inputs decided which rows were duplicates, and there was no linear path.
func (j *Job) migrate(t *columns) error {
	s, inputs := j.Settings, t.inputs
	if s.Task == "" {
		if j.inferredTask = "regress"; features.FewNumbers(t.target) {
			j.inferredTask = "classify"
		}
		s.Task = j.inferredTask
	}
	makeInputs := j.inherit
	if s.Start == nil {
		makeInputs = j.fit
		inputs, _ = features.Choose(t.inputs, s.Features)
	}
	return makeInputs(t, j.splitter(t, features.Digests(inputs, s.Features)), quiet)
}
