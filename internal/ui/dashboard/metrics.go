package dashboard

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockstep-train/lockstep/internal/store/progress"
)

// A scrape takes the metrics of one request for /metrics.
type scrape chan<- prometheus.Metric

func (s scrape) send(kind prometheus.ValueType, name string, labels prometheus.Labels, value float64, help string) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("lockstep_"+name, help, nil, labels), kind, value)
}

const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue

// collect turns one snapshot into metrics.
func collect(s progress.Status, out scrape) {
	for _, phase := range []progress.Phase{progress.Reading, progress.Waiting, progress.Training, progress.Finishing, progress.Done} {
		out.send(gauge, "phase", prometheus.Labels{"phase": string(phase)}, oneIf(phase == s.Phase), "1 for the phase that the run is in, and 0 for the others.")
	}
	out.send(gauge, "step", nil, float64(s.Step), "Steps that have ended, over all resumes.")
	out.send(gauge, "planned_steps", nil, float64(s.Steps), "The most steps that the run would take on what is known.")
	out.send(gauge, "rows_per_second", nil, s.RowsPerSecond, "Rows trained on each second, since this process began training.")
	if s.RowsPerSecond > 0 { // before that, a 0 would read as a result
		out.send(gauge, "remaining_seconds", nil, s.SecondsLeft, "The time that the remaining steps would take.")
		out.send(gauge, "loss", nil, s.Loss, "The latest training loss.")
	}
	if s.ValidationLoss > 0 {
		out.send(gauge, "validation_loss", nil, s.ValidationLoss, "The latest validation loss.")
	}
	states := map[progress.WorkerState]float64{progress.Working: 0, progress.Idle: 0, progress.Absent: 0}
	for _, w := range s.Workers {
		states[w.State]++
		labels := prometheus.Labels{"worker": strconv.Itoa(w.ID), "name": w.Name}
		out.send(gauge, "member_shards", labels, float64(w.Shards), "Shards that a worker is given.")
		out.send(gauge, "member_rows_per_second", labels, w.RowsPerSecond, "A worker's speed while it computes.")
	}
	for state, n := range states {
		out.send(gauge, "workers", prometheus.Labels{"state": string(state)}, n, "Connected workers in each state.")
	}
	fits := map[progress.FitState]float64{progress.Queued: 0, progress.Running: 0, progress.Ended: 0}
	for _, f := range s.Fits {
		fits[f.State]++
	}
	for state, n := range fits {
		out.send(gauge, "fits", prometheus.Labels{"state": string(state)}, n, "Networks in each state. Another worker would help while any is waiting.")
	}
	for kind, n := range s.EventCounts {
		out.send(counter, "membership_events_total", prometheus.Labels{"kind": string(kind)}, float64(n), "Joins, departures, losses, timeouts and returns of workers.")
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// An Activity is what a worker tells of itself. It takes no locks.
type Activity struct {
	joined               atomic.Bool
	joins, tasks, shards atomic.Int64
	computing            atomic.Int64 // nanoseconds
}

// Join notes that a coordinator has answered.
func (a *Activity) Join() {
	a.joined.Store(true)
	a.joins.Add(1)
}

// Leave notes that the connection has ended.
func (a *Activity) Leave() {
	a.joined.Store(false)
	a.shards.Store(0)
}

// Computed notes some steps or validations over so many shards.
func (a *Activity) Computed(tasks, shards int, took time.Duration) {
	a.tasks.Add(int64(tasks))
	a.shards.Store(int64(shards))
	a.computing.Add(int64(took))
}

// Site returns what a worker serves. It is ready while it has a coordinator.
func (a *Activity) Site(password func() string) Site {
	return Site{password: password, ready: a.joined.Load, collect: a.collect, pages: http.NewServeMux()}
}

func (a *Activity) collect(metrics chan<- prometheus.Metric) {
	out := scrape(metrics)
	out.send(gauge, "worker_joined", nil, oneIf(a.joined.Load()), "1 while this worker has a coordinator.")
	out.send(counter, "worker_joins_total", nil, float64(a.joins.Load()), "Times that this worker has joined a coordinator.")
	out.send(counter, "worker_tasks_total", nil, float64(a.tasks.Load()), "Tasks that this worker has computed.")
	out.send(gauge, "worker_shards", nil, float64(a.shards.Load()), "Shards in this worker's latest task.")
	out.send(counter, "worker_compute_seconds_total", nil, time.Duration(a.computing.Load()).Seconds(), "Time that this worker has spent computing.")
}
