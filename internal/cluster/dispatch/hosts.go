package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/exact"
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

// workers are the hosts of a run with a cluster.
type workers struct {
	Options
	present   map[placement.ID]*group.Worker
	patience  map[placement.ID]int             // the times that each has been late
	fetching  map[placement.ID]context.Context // from rowsCome
	lastProbe time.Duration
	measuring bool
	tried     map[placement.ID]bool // those that have been given a trial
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
	var idle *group.Worker
	for _, w := range present {
		threads := w.Threads
		if h.SharedCores > 0 { // its fits may have more, but are no more than this
			threads = exact.CeilDiv(h.SharedCores, len(present))
		}
		h.present[w.ID], all = w, append(all, placement.Worker{ID: w.ID, Threads: threads, Peers: w.PeerAddress != ""})
		if !h.showLoad(a, w) {
			idle = w
		}
	}
	if len(present) > 0 {
		h.measure(a, present[0], idle)
	}
	return all, changed, h.Cluster.Err()
}

// showLoad posts the work of a worker that is in no group, and reports whether it has any.
func (h *workers) showLoad(a *auto, w *group.Worker) (busy bool) {
	shards, speed := 0, 0.0
	for _, t := range a.tasks {
		if !slices.Contains(t.place.Workers, w.ID) {
			continue
		} else if len(t.place.Workers) > 1 {
			return true
		}
		shards, speed = len(h.Shards), speed+t.rowsPerSecond
	}
	h.Cluster.ShowLoad(w, shards, speed)
	return shards > 0
}

// A task is late after lateFloor plus lateFactor times what it should take to tell of a step.
const lateFloor, lateFactor = 2 * time.Second, 5

// checkLate suspends a worker that has a whole fit and sends nothing but heartbeats. Each time, it gets twice as long for the next.
func (h *workers) checkLate(a *auto, t *task) {
	w, quiet := h.present[t.place.Workers[0]], time.Since(t.heard)
	if quiet < lateFloor || w == nil || len(t.place.Workers) > 1 || t.standsIn || !t.present() || !a.costs.Timed() {
		return
	}
	f := t.owner
	steps := 1 + float64(f.Plan.Validation)/float64(f.Plan.Batch)
	expected := steps*a.costs.StepSeconds(&f.plan, []placement.Worker{{ID: w.ID, Threads: 1}}, false) + a.costs.MoveSeconds(&f.plan, len(a.tasks))
	allowed := (lateFloor + seconds(lateFactor*expected)) << h.patience[w.ID]
	if quiet > allowed && !h.Cluster.SentRows(time.Now().Add(-allowed)) {
		h.patience[w.ID]++
		h.Cluster.Suspend(w, "is late with its answer", allowed)
	}
}

func (h *workers) prepare(t *task) func(context.Context) error {
	var chosen []*group.Worker
	for _, id := range t.place.Workers {
		chosen = append(chosen, h.present[id])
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

func (h *workers) announce(member int, m placement.Move) {
	what := "waits"
	if len(m.To.Workers) > 0 {
		what = "runs " + Show(m.To).Where()
	}
	h.Log.Printf("Network %d %s, because %s.", member+1, what, m.Why)
}

// Show returns the status of a fit in a place.
func Show(p placement.Place) progress.Fit {
	f := progress.Fit{State: progress.Queued, Workers: []int{}, Threads: p.Threads, AllReduce: p.AllReduce}
	for _, id := range p.Workers {
		f.State, f.Workers = progress.Running, append(f.Workers, int(id))
	}
	return f
}
