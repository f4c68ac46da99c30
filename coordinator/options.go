package coordinator

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockstep-train/lockstep/coordinator/internal/prepare"
	"github.com/lockstep-train/lockstep/internal/cluster/dispatch"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/internal/ui/dashboard"
)

// Options are those of the coordinator command, which docs/options.md describes, and errors name them by its flags.
// The zero value trains on a synthetic sample, in this process, and opens no port.
type Options struct {
	Data     string // a file, directory, pattern or s3:// address
	Target   string // the column to predict
	TestData string

	// Params are the options that say how to read the table and what to train, by the names of
	// their flags, as in {"recipe": "quick", "epochs": 5, "ignore": []string{"id"}}.
	// They, Target and the data decide the model's bytes, and nothing else does.
	Params map[string]any

	Out             string // the run's directory; by default, one under runs/
	Upload          string
	Overwrite       bool
	CheckpointEvery time.Duration // by default, DefaultCheckpointEvery

	Threads int    // by default, one for each core
	Kernels string // by default, the fastest here

	Workers           int    // to wait for
	Exchange          string // "auto", the default, "coordinator" or "peers"
	Listen, Advertise string // HOST:PORT
	TokenFile         string

	// Spawn starts the workers on this machine, with SpawnCommand: the path of the coordinator
	// command, and perhaps --log-format. By default that command is looked for on PATH.
	Spawn        bool
	SpawnCommand []string

	Dashboard string // HOST:PORT of the live page and metrics; empty or "off" for none
}

// DefaultCheckpointEvery is the time between checkpoints.
const DefaultCheckpointEvery = 5 * time.Second

// parse checks the options, and returns those that the table's preparation needs.
func (o *Options) parse() (_ *prepare.Options, err error) {
	s, reading := recipe.Default(), table.Options{}
	s.Target, o.CheckpointEvery = o.Target, cmp.Or(o.CheckpointEvery, DefaultCheckpointEvery)
	for _, name := range slices.Sorted(maps.Keys(o.Params)) {
		flag, text := strings.ReplaceAll(name, "_", "-"), option.Spell(o.Params[name])
		if param, found := reading.List().Find(flag); found {
			err = param.Set(text)
		} else {
			err = s.Set(flag, text)
		}
		if err != nil {
			return nil, inputerr.Errorf("--%s %q: %w", flag, text, err)
		}
	}
	if address := new(dashboard.Address); o.Dashboard != "" {
		if err := address.Set(o.Dashboard); err != nil {
			return nil, inputerr.Errorf("--dashboard %q: %w", o.Dashboard, err)
		}
		o.Dashboard = address.String()
	}
	switch {
	case o.Workers < 0 || o.Threads < 0 || o.CheckpointEvery < 0:
		err = inputerr.Errorf("--workers, --threads and --checkpoint-every cannot be negative")
	case o.Target != "" && o.Target != s.Target:
		err = inputerr.Errorf("Target is %q, and Params has the target %q", o.Target, s.Target)
	case o.Spawn && o.Workers == 0:
		err = inputerr.Errorf("--spawn needs --workers N")
	case o.Exchange != "" && !slices.Contains(dispatch.Names, o.Exchange):
		err = inputerr.Errorf("--exchange must be one of %q", dispatch.Names)
	case s.Group != "" && s.Split == "last":
		err = inputerr.Errorf("--group needs --split random")
	case o.TestData == "-" || isPipe(o.TestData):
		err = inputerr.Errorf("--test-data is read before and after training, so it cannot be a pipe")
	}
	return &prepare.Options{Data: o.Data, TestData: o.TestData, Reading: reading, Settings: s, Out: o.Out, Overwrite: o.Overwrite},
		cmp.Or(err, o.checkInputs(o.Data, o.TestData, s.StartPath, o.TokenFile))
}

// checkInputs refuses to write over any file that the run reads, or where it would read its own files when it resumes.
func (o *Options) checkInputs(inputs ...string) error {
	out := cmp.Or(o.Out, rundir.Identity{}.DefaultPath())
	for path, input := range apply.Inputs(inputs...) {
		for _, file := range rundir.Files(out) {
			if ours, err := os.Stat(file); err == nil && os.SameFile(input, ours) {
				return inputerr.Errorf("--out %s: the run would write its own %s over %s, which it reads; give another --out", out, filepath.Base(file), path)
			}
		}
	}
	for _, path := range []string{o.Data, o.TestData} {
		if slices.ContainsFunc(rundir.Files(out), func(file string) bool { return table.WouldRead(path, file) }) {
			return inputerr.Errorf("%s would take in the run's own files under %s, so the run could not resume: give an --out outside it", path, cmp.Or(o.Out, filepath.Dir(out)))
		}
	}
	return apply.CheckOutput(inputs...)
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}
