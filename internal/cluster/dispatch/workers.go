package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/exact"
)

// workers are the hosts of a run with a cluster.
type workers struct {
	Options
	present       map[placement.ID]*group.Worker
	patience      map[placement.ID]int             // the times that each has been late
	fetching      map[placement.ID]context.Context // from prefetch
	lastProbe     time.Duration
	measuring     *group.Worker // nil while none is being timed
	stopMeasuring context.CancelFunc
	tried         map[placement.ID]bool // those that have been given a benchmark
}

func newWorkers(o Options) *workers {
	return &workers{Options: o, patience: map[placement.ID]int{}, fetching: map[placement.ID]context.Context{}, tried: map[placement.ID]bool{}}
}

func (h *workers) survey(a *auto) (all []placement.Worker, changed <-chan struct{}, err error) {
	for _, t := range a.tasks {
		h.checkLate(a, t)
	}
	present, changed := h.Cluster.Present()
	h.present = map[placement.ID]*group.Worker{}
	var idle []*group.Worker
	for _, w := range present {
		threads := w.Threads
		if h.SharedCores > 0 { // its fits may have more, but are no more than this
			threads = exact.CeilDiv(h.SharedCores, len(present))
		}
		h.present[w.ID], all = w, append(all, placement.Worker{ID: w.ID, Threads: threads, Peers: w.PeerAddress != ""})
		if !h.showLoad(a, w) {
			idle = append(idle, w)
		}
	}
	if h.SharedCores > 0 { // more fits than cores would only take turns in the caches, so the other workers are spares
		all = all[:min(len(all), h.SharedCores)]
	}
	h.relieve(a)
	h.measure(a, present, idle)
	return all, changed, h.Cluster.Err()
}

func (h *workers) prepare(t *task) func(context.Context) error {
	var chosen []*group.Worker
	for _, id := range t.place.Workers {
		chosen = append(chosen, h.present[id])
	}
	if slices.Contains(chosen, h.measuring) { // each would spoil the other's timing
		h.stopMeasuring()
		delete(h.tried, h.measuring.ID)
	}
	if allReduce := t.place.AllReduce; len(chosen) > 1 {
		return func(ctx context.Context) error {
			return t.OnGroup(ctx, t.auto.local, h.Cluster, chosen, allReduce, h.CPU.Threads())
		}
	} else if run := h.standIn(t, chosen[0]); run != nil {
		return run
	}
	return func(ctx context.Context) error {
		_ = t.OnWorker(ctx, h.Job, chosen[0]) // the cluster has lost the worker, and says so
		return nil
	}
}

func (h *workers) advanced() { h.Cluster.Advanced() }
