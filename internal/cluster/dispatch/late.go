package dispatch

import (
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/placement"
)

// slowestKernels is how much longer than usual a step may take before any has been timed: portable kernels take 40 times.
const slowestKernels = 50

// checkLate suspends a worker that has a whole fit and sends nothing but heartbeats. Each time, it gets twice as long for the next.
func (h *workers) checkLate(a *auto, t *task) {
	w, quiet := h.present[t.place.Workers[0]], time.Since(t.heard)
	if quiet < placement.Patience(0) || w == nil || len(t.place.Workers) > 1 || t.standsIn || !t.present() {
		return
	}
	f := t.owner
	steps := 1 + float64(f.Plan.Validation)/float64(f.Plan.Batch)
	expected := steps*a.costs.StepSeconds(&f.plan, []placement.Worker{{ID: w.ID, Threads: 1}}, false) + a.costs.MoveSeconds(&f.plan, len(a.tasks))
	if !a.costs.Timed() {
		expected *= slowestKernels
	}
	allowed := placement.Patience(expected) << h.patience[w.ID]
	if quiet > allowed && !h.Cluster.SentRows(time.Now().Add(-allowed)) {
		h.patience[w.ID]++
		h.Cluster.Suspend(w, "is late with its answer", allowed)
	}
}
