package dispatch

// This file times the links and the idle workers, in the background and one thing at a time.

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/training/fit"
)

// measure times the link each time that the run has grown twice as old, since other traffic may have spoilt
// the last timing, and in between any worker that has had no work. idle is nil if every worker is busy.
func (h *workers) measure(a *auto, first, idle *group.Worker) {
	now := time.Since(a.began)
	switch {
	case h.measuring || !a.costs.WorthMeasuring(a.plans()):
	case h.lastProbe == 0 || idle != nil && now > 2*h.lastProbe:
		h.lastProbe = now
		h.background(a, func(ctx context.Context) {
			if link, err := cmp.Or(idle, first).Probe(ctx); err == nil {
				a.mu.Lock()
				defer a.mu.Unlock()
				a.costs.NoteLink(link)
			}
		})
	case idle != nil && !h.Cluster.SentRows(time.Now().Add(-planEvery)):
		workers := slices.DeleteFunc(slices.Clone(a.workers), func(w placement.Worker) bool { return h.present[w.ID] == nil || h.tried[w.ID] })
		if i, id, found := a.costs.Untimed(a.plans(), workers); found {
			h.tried[id] = true
			h.try(a, a.fits[i], h.present[id])
		}
	}
}

// measureWithin bounds a measurement, which a frozen worker would hold up.
const measureWithin = 5 * time.Second

func (h *workers) background(a *auto, measure func(context.Context)) {
	h.measuring = true
	go func() {
		ctx, cancel := context.WithTimeout(h.Cluster.Open, measureWithin)
		defer cancel()
		measure(ctx)
		a.mu.Lock()
		defer a.mu.Unlock()
		h.measuring = false
	}()
}

// A trial times a worker with some steps of a fit, which are thrown away. It is their [exchange.Watcher].
type trial struct {
	rows int
	took time.Duration
	end  context.CancelFunc
}

func (h *workers) try(a *auto, f *placed, w *group.Worker) {
	own, plan := *f.Fit, f.plan
	own.Snapshot = &fit.Snapshot{State: a.NewState(f.Member, slices.Clone(f.Weights))} // at step 0, only the weights travel
	h.background(a, func(ctx context.Context) {
		t, timing := exchange.NewFitTask(&own, 1), &trial{}
		t.Watcher, t.SnapshotEvery, t.Brief = timing, measureWithin, true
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

func (t *trial) Progress(p *exchange.Progress) {
	if t.rows, t.took = t.rows+p.Rows, t.took+p.Took; t.took > placement.SettleAfter/2 {
		t.end()
	}
}

func (*trial) Snapshot(*fit.Snapshot, bool) {}
