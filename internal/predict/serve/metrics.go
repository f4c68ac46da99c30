package serve

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics hold no name or value from the model or from a request.
type metrics struct {
	registry      *prometheus.Registry
	requests      *prometheus.CounterVec
	seconds       prometheus.Histogram
	rows, unknown prometheus.Counter
	reloads       prometheus.Counter
	loaded, stale prometheus.Gauge
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(prometheus.WrapRegistererWithPrefix("lockstep_serve_", registry))
	m := &metrics{
		registry: registry,
		requests: with.NewCounterVec(prometheus.CounterOpts{Name: "requests_total", Help: "Requests to /predict, by status."}, []string{"code"}),
		seconds: with.NewHistogram(prometheus.HistogramOpts{Name: "request_duration_seconds", Help: "Time from the header of a request to /predict until its answer.",
			Buckets: []float64{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10}}),
		rows:    with.NewCounter(prometheus.CounterOpts{Name: "rows_total", Help: "Rows predicted."}),
		unknown: with.NewCounter(prometheus.CounterOpts{Name: "unknown_labels_total", Help: "Cells of those rows with a label that the model does not know."}),
		reloads: with.NewCounter(prometheus.CounterOpts{Name: "model_reloads_total", Help: "Times that a replaced model file was taken up."}),
		loaded:  with.NewGauge(prometheus.GaugeOpts{Name: "model_loaded_timestamp_seconds", Help: "When the model in use was loaded."}),
		stale:   with.NewGauge(prometheus.GaugeOpts{Name: "model_stale", Help: "1 while the model file cannot be used, and an earlier model answers."}),
	}
	m.requests.WithLabelValues("200") // so that a rate starts from zero
	return m
}
