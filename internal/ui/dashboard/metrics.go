package dashboard

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockstep-train/lockstep/internal/store/progress"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("lockstep_"+name, help, labels, nil)
}

var (
	phaseMetric      = describe("phase", "1 for the phase that the run is in, and 0 for the others.", "phase")
	stepMetric       = describe("step", "Steps that have ended, over all resumes.")
	stepsMetric      = describe("planned_steps", "The most steps that the run would take on what is known.")
	speedMetric      = describe("rows_per_second", "Rows trained on each second, since this process began training.")
	leftMetric       = describe("remaining_seconds", "The time that the remaining steps would take.")
	lossMetric       = describe("loss", "The latest training loss.")
	validationMetric = describe("validation_loss", "The latest validation loss.")
	workersMetric    = describe("workers", "Connected workers in each state.", "state")
	eventsMetric     = describe("membership_events_total", "Joins, departures, losses, timeouts and returns of workers.", "kind")
	shardsMetric     = describe("member_shards", "Shards that a worker is given.", "worker", "name")
	rateMetric       = describe("member_rows_per_second", "A worker's speed while it computes.", "worker", "name")
)

// collect turns one snapshot into metrics.
func collect(s progress.Status, metrics chan<- prometheus.Metric) {
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	for _, phase := range []progress.Phase{progress.Reading, progress.Waiting, progress.Training, progress.Finishing, progress.Done} {
		gauge(phaseMetric, oneIf(phase == s.Phase), string(phase))
	}
	gauge(stepMetric, float64(s.Step))
	gauge(stepsMetric, float64(s.Steps))
	gauge(speedMetric, s.RowsPerSecond)
	if s.RowsPerSecond > 0 { // before that, a 0 would read as a result
		gauge(leftMetric, s.SecondsLeft)
		gauge(lossMetric, s.Loss)
	}
	if s.ValidationLoss > 0 {
		gauge(validationMetric, s.ValidationLoss)
	}
	states := map[progress.WorkerState]float64{progress.Working: 0, progress.Idle: 0, progress.Absent: 0}
	for _, w := range s.Workers {
		states[w.State]++
		gauge(shardsMetric, float64(w.Shards), strconv.Itoa(w.ID), w.Name)
		gauge(rateMetric, w.RowsPerSecond, strconv.Itoa(w.ID), w.Name)
	}
	for state, n := range states {
		gauge(workersMetric, n, string(state))
	}
	for kind, n := range s.EventCounts {
		metrics <- prometheus.MustNewConstMetric(eventsMetric, prometheus.CounterValue, float64(n), string(kind))
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
