package main

import (
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/coordinator"
	"github.com/lockstep-train/lockstep/internal/cluster/dispatch"
	"github.com/lockstep-train/lockstep/internal/cluster/gossip"
	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
	"github.com/lockstep-train/lockstep/internal/ui/console"
	"github.com/lockstep-train/lockstep/internal/ui/dashboard"
)

// flags are the command's. Those that say how to read and what to train only check their values, which then go into Params.
type flags struct {
	coordinator.Options
	listen, advertise gossip.Address
	dashboard         dashboard.Address
	format            console.Format
	params            option.List
}

// maxWorkers is several times the most shards that a run can have.
const maxWorkers = 1024

func (f *flags) groups() []cli.Group {
	f.Exchange, f.dashboard, f.params = dispatch.Names[0], dashboard.DefaultAddress, new(table.Options).List()
	groups := []cli.Group{
		{Title: "Run", Declare: f.declareRun}, cli.Listed("Reading", f.params),
		{Title: "Cluster", Declare: f.declareCluster},
		{Title: "Watching", Declare: func(s *pflag.FlagSet) {
			s.Var(&f.dashboard, "dashboard", "serve the live page, /metrics, /healthz and /readyz here, or on a free port if this one is busy; beyond loopback it asks for a password")
			cli.LogFlag(s, &f.format)
		}},
	}
	for _, g := range recipe.Default().Groups() {
		groups, f.params = append(groups, cli.Listed(g.Title, g.List)), slices.Concat(f.params, g.List)
	}
	return groups
}

func (f *flags) declareRun(s *pflag.FlagSet) {
	s.StringVar(&f.Data, "data", "", "the table: a CSV or Parquet `FILE`, a directory or glob of them, s3://BUCKET/KEY, or - for standard input (default: a synthetic sample)")
	s.StringVar(&f.TestData, "test-data", "", "another `FILE` to score the model on")
	cli.ConfigFlag(s)
	s.StringVar(&f.Out, "out", "", "the run's `DIRECTORY`, where the same command resumes (default: runs/<target>-<hash>)")
	s.StringVar(&f.Upload, "upload", "", "copy the model, scores and report to `s3://BUCKET/PREFIX`")
	s.BoolVar(&f.Overwrite, "overwrite", false, "replace a different or finished run in --out, and a different one in --upload, once the new one is complete")
	f.CheckpointEvery = coordinator.DefaultCheckpointEvery
	s.Var(option.Duration(&f.CheckpointEvery), "checkpoint-every", "the time between checkpoints")
}

func (f *flags) declareCluster(s *pflag.FlagSet) {
	s.Var(option.Int(&f.Workers, 0, maxWorkers), "workers", "start once this many workers have joined (default: train in this process)")
	s.BoolVar(&f.Spawn, "spawn", false, "start the workers on this machine")
	s.Var(option.Choice(&f.Exchange, dispatch.Names...), "exchange", "auto gives workers whole networks, and splits batches over them where that is faster. The others average every step over all workers: on the coordinator, or by all-reduce among peers. The model is the same")
	s.Var(&f.listen, "listen", "gossip on PORT and gRPC on PORT+1 (default: 7946 on every interface; with --spawn, free loopback ports)")
	s.Var(&f.advertise, "advertise", "the address to tell workers (default: --listen, or this machine's outward address)")
	s.StringVar(&f.TokenFile, "token-file", "", "the `FILE` with the cluster's token (default: "+token.Variable+", else a file created on first use)")
	cli.CPUFlags(s, &f.Threads, &f.Kernels)
}

// options takes what the flags, the environment and --config have set.
func (f *flags) options(parsed *pflag.FlagSet) coordinator.Options {
	o := f.Options
	o.Listen, o.Advertise, o.Dashboard, o.Params = f.listen.String(), f.advertise.String(), f.dashboard.String(), map[string]any{}
	for _, param := range f.params {
		if parsed.Changed(param.Name) {
			o.Params[param.Name] = param.String()
		}
	}
	if program, err := os.Executable(); err == nil {
		o.SpawnCommand = []string{program, "--log-format", string(f.format)}
	}
	return o
}
