package report

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/lockstep-train/lockstep/internal/store/progress"
)

var liveTemplate = parse("live.html")

// Live returns the page that follows a run, at the root, and the script with which it refreshes itself.
func Live(status func() progress.Status) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /live.js", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "templates/live.js") })
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		var page bytes.Buffer
		if err := liveTemplate().Execute(&page, livePage{status()}); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = page.WriteTo(w) // the reader has gone
	})
	return mux
}

// livePage is what the template is given.
type livePage struct{ progress.Status }

// Doing spells the phase.
func (p livePage) Doing() string {
	return map[progress.Phase]string{
		progress.Reading: "Reading the table", progress.Waiting: "Waiting for workers", progress.Training: "Training",
		progress.Finishing: "Writing the results", progress.Done: "Finished",
	}[p.Phase]
}

// Percent is the share of the steps that have ended.
func (p livePage) Percent() int { return 100 * p.Step / max(p.Steps, 1) }

func (p livePage) Learning() chart {
	steps := p.Step
	if n := len(p.Training); n > 0 { // some networks are ahead of the rest
		steps = max(steps, p.Training[n-1].Step)
	}
	return learningChart(p.History, steps)
}

// Speed is the length of a worker's bar, as a percentage of the fastest one's.
func (p livePage) Speed(w progress.Worker) int {
	fastest := 1e-9
	for _, other := range p.Workers {
		fastest = max(fastest, other.RowsPerSecond)
	}
	return int(100 * w.RowsPerSecond / fastest)
}

// Share is the length of a fit's bar: the percentage of its most steps that have ended.
func (livePage) Share(f progress.Fit) int { return 100 * f.Step / max(f.Steps, 1) }

// Recent lists the last few events, the latest first.
func (p livePage) Recent() []progress.Event {
	events := slices.Clone(p.Events)
	slices.Reverse(events)
	return first(listed, events)
}
