package dispatch

// This file times the links and the idle workers, in the background and one thing at a time.

import (
	"context"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/training/fit"
)

// measure times the link each time that the run has grown twice as old, since other traffic may have spoilt
// the last timing, and in between any worker that has had no work.
func (h *workers) measure(a *auto, present, idle []*group.Worker) {
	now := time.Since(a.began)
	// A worker on this machine says nothing of the links to the others.
	if far := slices.DeleteFunc(slices.Clone(present), func(w *group.Worker) bool { return w.Local }); len(far) > 0 {
		present = far
	}
	free := slices.IndexFunc(present, func(w *group.Worker) bool { return slices.Contains(idle, w) })
	switch {
	case h.measuring != nil || len(present) == 0 || !a.costs.WorthMeasuring(a.plans()):
	case h.lastProbe == 0 || free >= 0 && now > 2*h.lastProbe:
		h.lastProbe = now
		w := present[max(free, 0)]
		h.background(a, w, measureWithin, func(ctx context.Context) {
			if link, err := w.Probe(ctx); err == nil {
				a.mu.Lock()
				defer a.mu.Unlock()
				a.costs.NoteLink(link)
			}
		})
	case idle != nil && !h.Cluster.SentRows(time.Now().Add(-planEvery)):
		workers := slices.DeleteFunc(slices.Clone(a.workers), func(w placement.Worker) bool { return h.present[w.ID] == nil || h.tried[w.ID] })
		if i, id, found := a.costs.Untimed(a.plans(), workers); found {
			h.tried[id] = true
			h.runBenchmark(a, a.fits[i], h.present[id])
		}
	}
}

// measureWithin bounds a timing of the link, which a frozen worker would hold up.
const measureWithin = 5 * time.Second

func (h *workers) background(a *auto, w *group.Worker, within time.Duration, measure func(context.Context)) {
	ctx, cancel := context.WithTimeout(h.Cluster.Open, within)
	h.measuring, h.stopMeasuring = w, cancel
	go func() {
		defer cancel()
		measure(ctx)
		a.mu.Lock()
		defer a.mu.Unlock()
		h.measuring = nil
	}()
}

// A benchmark times a worker with some steps of a fit, which are thrown away. It is their [exchange.Watcher].
type benchmark struct {
	rows int
	took time.Duration
	end  context.CancelFunc
}

func (h *workers) runBenchmark(a *auto, f *placed, w *group.Worker) {
	own, plan := *f.Fit, f.plan
	own.Snapshot = &fit.Snapshot{State: a.NewState(f.Member, slices.Clone(f.Weights))} // at step 0, only the weights travel
	const steps = 4                                                                    // with those that do not count
	expected := steps*a.costs.StepSeconds(&plan, []placement.Worker{{ID: w.ID, Threads: 1}}, false) + a.costs.MoveSeconds(&plan, 1)
	h.background(a, w, placement.Patience(expected), func(ctx context.Context) {
		t, timing := exchange.NewFitTask(&own, 1), &benchmark{}
		t.Watcher, t.SnapshotEvery, t.Benchmark = timing, time.Hour, true
		ctx, timing.end = context.WithCancel(ctx)
		defer timing.end()
		_ = t.OnWorker(ctx, h.Job, w) // whatever it has timed counts
		a.mu.Lock()
		defer a.mu.Unlock()
		if timing.took > 0 {
			a.costs.Note(&plan, placement.Place{Workers: []placement.ID{w.ID}, Threads: 1}, nil, float64(timing.rows)/float64(own.Plan.Batch), timing.took.Seconds(), 0)
		}
	})
}

func (t *benchmark) Progress(p *exchange.Progress) {
	if t.rows, t.took = t.rows+p.Rows, t.took+p.Took; t.took > placement.SettleAfter/2 {
		t.end()
	}
}

func (*benchmark) Snapshot(*fit.Snapshot, bool) {}
