package dashboard

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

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

// Computed notes a task.
func (a *Activity) Computed(shards int, took time.Duration) {
	a.tasks.Add(1)
	a.shards.Store(int64(shards))
	a.computing.Add(int64(took))
}

// Site returns what a worker serves. It is ready while it has a coordinator.
func (a *Activity) Site(password func() string) Site {
	return Site{password: password, ready: a.joined.Load, collect: a.collect}
}

var (
	joinedMetric    = describe("worker_joined", "1 while this worker has a coordinator.")
	joinsMetric     = describe("worker_joins_total", "Times that this worker has joined a coordinator.")
	tasksMetric     = describe("worker_tasks_total", "Tasks that this worker has computed.")
	heldMetric      = describe("worker_shards", "Shards in this worker's latest task.")
	computingMetric = describe("worker_compute_seconds_total", "Time that this worker has spent computing.")
)

func (a *Activity) collect(metrics chan<- prometheus.Metric) {
	metrics <- prometheus.MustNewConstMetric(joinedMetric, prometheus.GaugeValue, oneIf(a.joined.Load()))
	metrics <- prometheus.MustNewConstMetric(joinsMetric, prometheus.CounterValue, float64(a.joins.Load()))
	metrics <- prometheus.MustNewConstMetric(tasksMetric, prometheus.CounterValue, float64(a.tasks.Load()))
	metrics <- prometheus.MustNewConstMetric(heldMetric, prometheus.GaugeValue, float64(a.shards.Load()))
	metrics <- prometheus.MustNewConstMetric(computingMetric, prometheus.CounterValue, time.Duration(a.computing.Load()).Seconds())
}
