// Package web is what Lockstep's HTTP servers share: whom they answer, their probes and metrics, and their limits.
package web

import (
	"io"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// A Site answers /healthz and /readyz for anyone, and behind its guard /metrics and its own pages.
type Site struct {
	Guard   Guard
	Ready   func() bool
	Metrics prometheus.Collector // those of the runtime and the process are added
	Pages   http.Handler

	// Refuse writes the site's own form of an error.
	Refuse func(w http.ResponseWriter, r *http.Request, status int, reason string)
}

// Handler returns the whole site.
func (s Site) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.Metrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff") // answers repeat users' text
		gets := func(path string) bool {
			return r.URL.Path == path && (r.Method == http.MethodGet || r.Method == http.MethodHead)
		}
		switch {
		case gets("/healthz"), gets("/readyz") && s.Ready():
			_, _ = io.WriteString(w, "ok\n") // a client that has gone cannot be told
		case gets("/readyz"):
			s.Refuse(w, r, http.StatusServiceUnavailable, "not ready")
		case !s.admit(w, r):
		case gets("/metrics"):
			metrics.ServeHTTP(w, r)
		default:
			s.Pages.ServeHTTP(w, r)
		}
	})
}

// admit reports whether a request may go on, and otherwise answers it.
func (s Site) admit(w http.ResponseWriter, r *http.Request) bool {
	status, reason := s.Guard.check(r)
	if status == 0 {
		return true
	}
	if status == http.StatusUnauthorized {
		w.Header().Add("WWW-Authenticate", `Basic realm="Lockstep"`)
		w.Header().Add("WWW-Authenticate", `Bearer realm="Lockstep"`)
	}
	s.Refuse(w, r, status, reason)
	return false
}
