package dispatch

import (
	"context"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/group"
)

// A worker needs every row to train a whole fit, and gets little done until they have come. So the
// coordinator's own threads stand in for it meanwhile, and a slow link costs a short run nothing.

// fewRowBytes come soon enough on any link.
const fewRowBytes = 1 << 20

// prefetch has a worker fetch every shard, the first time. It returns a context that ends when they have come, or cannot.
func (h *workers) prefetch(w *group.Worker) context.Context {
	if h.fetching[w.ID] == nil {
		ctx, done := context.WithCancel(h.Cluster.Open)
		h.fetching[w.ID] = ctx
		go func() {
			defer done()
			_ = exchange.FetchShards(ctx, w) // without them, its fits fetch what each step needs
		}()
	}
	return h.fetching[w.ID]
}

// standIn returns what carries a whole task out here until its worker has the rows, or nil if the worker should begin at once.
func (h *workers) standIn(t *task, w *group.Worker) func(context.Context) error {
	f, free := t.owner, h.CPU.Threads()
	bytes := 4 * float64(h.Job.Plan.Whole().Rows) * float64(h.Job.Layout.Width())
	if h.Cluster.Spawned() || bytes < max(fewRowBytes, f.plan.SnapshotBytes) || h.CPU.Check(h.Job.Members[f.Member].Objective.Precision) != nil {
		return nil
	}
	for _, other := range t.auto.tasks {
		if other.standsIn {
			free -= other.Threads()
		}
	}
	coming := h.prefetch(w)
	if coming.Err() != nil || free <= 0 {
		return nil
	}
	t.standsIn = true
	t.Resize(min(t.Threads(), free))
	h.Log.Printf("Network %d begins on the coordinator, while worker %d fetches the rows.", f.Member+1, w.ID)
	return func(ctx context.Context) error {
		defer context.AfterFunc(coming, func() { t.Resize(0) })()
		return t.OnThreads(ctx, t.auto.local)
	}
}
