package coordinator

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/gossip"
	"github.com/lockstep-train/lockstep/internal/recipe"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/internal/token"
	"github.com/lockstep-train/lockstep/internal/watch"
)

// Options are a coordinator's flags. Only the data and Settings affect the model.
type Options struct {
	Data, TestData string
	Reading        table.Options
	Settings       *recipe.Settings

	Out, Upload     string
	Overwrite       bool
	CheckpointEvery time.Duration

	Workers           int
	Spawn             bool
	Exchange          string
	Listen, Advertise gossip.Address
	TokenFile         string
	CPU               cli.CPU

	Dashboard watch.Address
	LogFormat console.Format
}

// NewOptions returns options whose flags are yet to be declared and parsed.
func NewOptions() *Options { return &Options{Settings: recipe.Default(), Exchange: "coordinator"} }

// maxWorkers is several times the most shards that a run can have.
const maxWorkers = 1024

// defaultDashboard is below the cluster's ports, since a second cluster is likely to take those above.
const defaultDashboard = "127.0.0.1:7940"

// Groups declares the flags.
func (o *Options) Groups() []cli.Group {
	return append([]cli.Group{
		{Title: "Run", Declare: func(f *pflag.FlagSet) {
			f.StringVar(&o.Data, "data", "", "the table: a CSV or Parquet `FILE`, a directory or glob of them, s3://BUCKET/KEY, or - for standard input (default: a synthetic sample)")
			f.StringVar(&o.TestData, "test-data", "", "another `FILE` to score the model on")
			cli.ConfigFlag(f)
			f.StringVar(&o.Out, "out", "", "the run's `DIRECTORY`, where the same command resumes (default: runs/<target>-<hash>)")
			f.StringVar(&o.Upload, "upload", "", "copy the model, scores and report to `s3://BUCKET/PREFIX`")
			f.BoolVar(&o.Overwrite, "overwrite", false, "replace a different or finished run in --out, and a different one in --upload, once the new one is complete")
			f.DurationVar(&o.CheckpointEvery, "checkpoint-every", 5*time.Second, "the time between checkpoints")
		}},
		{Title: "Reading", Declare: o.Reading.Flags},
		{Title: "Cluster", Declare: func(f *pflag.FlagSet) {
			f.Var(cli.Int(&o.Workers, 0, maxWorkers), "workers", "start once this many workers have joined (default: train in this process)")
			f.BoolVar(&o.Spawn, "spawn", false, "start the workers on this machine")
			f.Var(cli.Choice(&o.Exchange, "coordinator", "peers"), "exchange", "where gradients are added up; with peers, no link's traffic grows with the workers. The model is the same")
			f.Var(&o.Listen, "listen", "gossip on PORT and gRPC on PORT+1 (default: 7946 on every interface; with --spawn, free loopback ports)")
			f.Var(&o.Advertise, "advertise", "the address to tell workers (default: --listen, or this machine's outward address)")
			f.StringVar(&o.TokenFile, "token-file", "", "the `FILE` with the cluster's token (default: "+token.Variable+", else a file created on first use)")
			o.CPU.Flags(f)
		}},
		{Title: "Watching", Declare: func(f *pflag.FlagSet) {
			o.Dashboard = defaultDashboard
			f.Var(&o.Dashboard, "dashboard", "serve the live page, /metrics, /healthz and /readyz here, or on a free port if this one is busy; beyond loopback it asks for a password")
			cli.LogFlag(f, &o.LogFormat)
		}},
	}, o.Settings.Groups()...)
}

func (o *Options) check() error {
	switch {
	case o.Spawn && o.Workers == 0:
		return fault.Inputf("--spawn needs --workers N")
	case o.Settings.Group != "" && o.Settings.Split == "last":
		return fault.Inputf("--group needs --split random")
	case o.TestData == "-" || isPipe(o.TestData):
		return fault.Inputf("--test-data is read before and after training, so it cannot be a pipe")
	case o.CheckpointEvery <= 0:
		return fault.Inputf("--checkpoint-every must be a time above 0, such as 5s")
	}
	return cmp.Or(o.checkInputs(), o.checkUpload())
}

// checkInputs refuses to write over any file that the run reads.
func (o *Options) checkInputs() error {
	inputs := []string{o.Data, o.TestData, o.Settings.StartPath, o.TokenFile}
	for path, input := range apply.Inputs(inputs...) {
		if name := rundir.Writes(o.Out, input); name != "" && o.Out != "" {
			return fault.Inputf("--out %s: the run would write its own %s over %s, which it reads; give another --out", o.Out, name, path)
		}
	}
	return apply.CheckOutput(inputs...)
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}
