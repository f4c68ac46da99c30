// Package web is what Lockstep's HTTP servers share: whom they answer, their probes and metrics, and their limits.
package web

import (
	"io"
	stdlog "log"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lockstep-train/lockstep/internal/phrase"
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

const (
	headerTimeout = 10 * time.Second
	headerBytes   = 64 << 10

	// idleTimeout outlasts those of the usual clients and load balancers, so that they close a connection first.
	idleTimeout = 2 * time.Minute
)

// NewServer returns a server on which a request has a timeout to arrive and be answered.
func NewServer(handler http.Handler, timeout time.Duration, log phrase.Logger) *http.Server {
	complain := phrase.Lines(func(line string) {
		if !strings.HasPrefix(line, "http: TLS handshake error") { // strangers must not be able to fill the log
			log.Printf("%s", phrase.Printable(line))
		}
	})
	return &http.Server{
		Handler: handler, ErrorLog: stdlog.New(complain, "", 0), MaxHeaderBytes: headerBytes,
		ReadHeaderTimeout: min(headerTimeout, timeout), ReadTimeout: timeout, IdleTimeout: idleTimeout,
		WriteTimeout: timeout + time.Second, // which leaves time to say that the time is up
	}
}
