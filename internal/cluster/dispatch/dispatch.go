// Package dispatch takes a run's fits to the threads and workers that train them. It has the values of --exchange:
//
//   - auto.go: each fit goes wherever package placement says, and may move as the run goes on.
//   - forced.go: all fits go side by side, and all workers share every step.
package dispatch

import (
	"cmp"
	"context"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// Names are the values of --exchange. The first is the default.
var Names = []string{"auto", "coordinator", "peers"}

// A Trainer is a [fit.Trainer] that can be watched. Its own methods are for an observer, or for when it is not training.
type Trainer interface {
	fit.Trainer

	// Sync makes the fits' snapshots whole, as for a [fit.Exchange].
	Sync(ctx context.Context) error

	// Place says where an unfinished member runs.
	Place(member int) placement.Place

	// LongestStep is the longest that a step or a validation has taken, with any wait for a worker that failed in it.
	LongestStep() time.Duration

	// Timings says where the steps' time went, or is empty.
	Timings() string
}

// Options are what a trainer works with.
type Options struct {
	Exchange        string // one of Names, or empty for the first
	Job             *exchange.Job
	Shards          []*nn.Examples
	CPU             *nn.CPU
	Cluster         *group.Cluster // nil to compute in this process
	SharedCores     int            // as in [placement.Costs]; each worker must have that many threads
	CheckpointEvery time.Duration
	Log             phrase.Logger
}

// Places reports whether an exchange gives workers whole fits.
func Places(exchange string, replicas bool) bool {
	return !replicas && cmp.Or(exchange, Names[0]) == "auto"
}

// New returns a trainer, and completes the job with what that asks of a worker.
func New(o Options) Trainer {
	job := o.Job
	state := job.Members[0].Rule.Vectors()
	switch {
	case o.Cluster == nil:
		job.OneMember, job.Copies = true, state+1 // a task's state and best weights
		return newAuto(o, threads(o.CPU.Threads()))
	case Places(o.Exchange, job.LocalSGD != nil):
		job.OneMember, job.Peers, job.Copies = true, true, 3*state+3 // those, their copy while they are sent, and a peer's state and total
		return newAuto(o, newWorkers(o))
	case job.LocalSGD != nil:
		if job.Copies = state + 1; o.Exchange == "peers" { // a replica's state and gradient
			o.Log.Printf("--exchange peers has no effect with --sync-every, whose averagings go through the coordinator.")
		}
		return newForced(o, false)
	case o.Exchange == "peers":
		job.Peers, job.NeedsPeers, job.Copies = true, true, state+1 // the state and the total
		return newForced(o, true)
	}
	return newForced(o, false)
}
