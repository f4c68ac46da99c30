package watch

import (
	"encoding/json"
	"io"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lockstep-train/lockstep/internal/guard"
)

// A Site is what one process serves: probes for anyone, and behind a guard its metrics and any pages.
type Site struct {
	// Page, if not nil, answers each GET that the site has no other answer for.
	Page http.Handler

	password func() string // asked for beyond loopback
	ready    func() bool
	collect  prometheus.CollectorFunc
	status   func() Status // nil for a worker
}

// Site returns what a coordinator serves.
func (b *Board) Site(password func() string) Site {
	return Site{password: password, ready: b.Ready, status: b.Status, collect: func(metrics chan<- prometheus.Metric) { b.Status().collect(metrics) }}
}

func (s Site) handler(address net.Addr) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.collect, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	private := http.NewServeMux()
	private.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	if s.status != nil {
		private.HandleFunc("GET /status.json", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(s.status()) // the reader has gone
		})
	}
	if s.Page != nil {
		private.Handle("GET /", s.Page)
	}

	public := http.NewServeMux()
	public.Handle("GET /healthz", probe(func() bool { return true }))
	public.Handle("GET /readyz", probe(s.ready))
	public.Handle("/", guard.For(address, s.password, private))
	return guard.Headers(public)
}

func probe(ok func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !ok() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}
