package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/lockstep-train/lockstep/internal/cluster/dispatch"
	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/spawn"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/nn"
)

// listen opens the cluster, if the run has workers.
func (r *run) listen(ctx context.Context, s *recipe.Settings) (err error) {
	if r.Workers == 0 {
		if r.Listen != "" {
			r.log.Printf("No cluster port opens, since --listen has no effect without --workers.")
		}
		return nil
	}
	o := &group.Options{TokenFile: r.TokenFile, Precision: s.Objective.Precision}
	if err := errors.Join(o.Listen.Set(r.Listen), o.Advertise.Set(r.Advertise)); err != nil {
		return inputerr.Errorf("--listen or --advertise: %w", err)
	}
	if r.Spawn {
		if r.Threads == 0 && r.Listen == "" && dispatch.Places(r.Exchange, s.SyncEvery > 1) {
			r.sharedCores = runtime.GOMAXPROCS(0)
		}
		command := r.SpawnCommand
		if len(command) == 0 {
			command = []string{"coordinator"}
		}
		o.Spawn, o.Command = r.Workers, slices.Concat(command[:1], []string{spawn.Verb, "--threads", fmt.Sprint(r.spawnedThreads()), "--kernels", r.Kernels}, command[1:])
	}
	r.cluster, err = group.Listen(ctx, o, &r.board, r.log)
	return err
}

// spawnedThreads are those of each spawned worker. By default the workers divide the cores: as the plan goes, or else equally.
func (r *run) spawnedThreads() int {
	return cmp.Or(r.Threads, r.sharedCores, max(1, runtime.GOMAXPROCS(0)/r.Workers))
}

// waitFor returns the number of workers, once so many have come. Without a cluster, this process is the one worker.
func (r *run) waitFor(ctx context.Context, workers int) (int, error) {
	r.board.Enter(progress.Waiting)
	if r.cluster != nil {
		r.cluster.Offer(r.job.Encode(), r.job.Shards)
		return r.cluster.Wait(ctx, workers)
	}
	r.board.SetWorkers(progress.Worker{ID: progress.InProcess, Name: "this process", State: progress.Working, Shards: len(r.job.Shards)})
	r.log.Printf("Computing in this process, with %s on %s kernels.", phrase.Count(r.cpu.Threads(), "thread"), r.cpu.Kernels())
	return 1, nil
}

// remotePredictors returns what lets the workers help with the scores and the report, or nil if they have no cores but this machine's.
func (r *run) remotePredictors() func([]nn.Trained) *exchange.Predictors {
	if r.cluster == nil || r.Spawn {
		return nil
	}
	return func(networks []nn.Trained) *exchange.Predictors {
		return exchange.StartPredictors(r.cluster, &r.job.Job, networks)
	}
}
