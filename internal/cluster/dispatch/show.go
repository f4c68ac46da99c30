package dispatch

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/store/progress"
)

// This file tells those who watch a run where its fits are. It decides nothing.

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
