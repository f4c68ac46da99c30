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

// freeThreads counts the coordinator's that could stand in for a task's worker now.
func (h *workers) freeThreads(t *task, w *group.Worker) int {
	f, free := t.owner, h.CPU.Threads()
	bytes := 4 * float64(h.Job.Plan.Whole().Rows) * float64(h.Job.Layout.Width())
	if h.Cluster.Spawned() || bytes < max(fewRowBytes, f.plan.SnapshotBytes) || h.CPU.Check(h.Job.Members[f.Member].Objective.Precision) != nil || h.prefetch(w).Err() != nil {
		return 0
	}
	for _, other := range t.auto.tasks {
		if other.standsIn {
			free -= other.Threads()
		}
	}
	return free
}

// standIn returns what carries a whole task out here until its worker has the rows, or nil if the worker should begin at once.
func (h *workers) standIn(t *task, w *group.Worker) func(context.Context) error {
	free, network := h.freeThreads(t, w), t.owner.Member+1
	if free <= 0 {
		return nil
	}
	t.standsIn = true
	t.Resize(min(t.Threads(), free))
	h.Log.Printf("Network %d trains on the coordinator, until worker %d has fetched the rows.", network, w.ID)
	coming := h.prefetch(w)
	return func(ctx context.Context) error {
		defer context.AfterFunc(coming, func() { t.Resize(0) })()
		return t.OnThreads(ctx, t.auto.local)
	}
}

// relieve gives up one task whose worker still lacks the rows, if a thread here has come free. The fit's next task then stands in.
func (h *workers) relieve(a *auto) {
	for _, t := range a.tasks {
		if w := h.present[t.place.Workers[0]]; w != nil && t.present() && t.Threads() > 0 && !t.standsIn && len(t.place.Workers) == 1 && h.freeThreads(t, w) > 0 {
			t.abandon()
			return
		}
	}
}
