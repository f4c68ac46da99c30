package dispatch

import (
	"context"

	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/store/progress"
)

// threads are the hosts of a run without a cluster: one worker, which never fails.
type threads int

// memory is the link over which a fit moves between threads.
var memory = placement.Link{BytesPerSecond: 4e9}

func (h threads) survey(a *auto) ([]placement.Worker, <-chan struct{}, error) {
	a.costs.NoteLink(memory)
	return []placement.Worker{{ID: progress.InProcess, Threads: int(h)}}, nil, nil
}

func (threads) prepare(t *task) func(context.Context) error {
	return func(ctx context.Context) error { return t.OnThreads(ctx, t.auto.local) }
}

func (threads) advanced() {}

// announce is silent, since the threads of one process are not worth a line each time they change fits.
func (threads) announce(int, placement.Move) {}
