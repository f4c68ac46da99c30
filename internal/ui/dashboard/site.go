// Package dashboard serves a process's status, metrics and probes.
package dashboard

import (
	"encoding/json"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/web"
)

// A Site is what one process serves: probes for anyone, and behind a guard its metrics and any pages.
type Site struct {
	// Page, if not nil, answers each GET that the site has no other answer for.
	Page http.Handler

	password func() string // asked for beyond loopback
	ready    func() bool
	collect  prometheus.CollectorFunc
	status   func() progress.Status // nil for a worker
}

// NewSite returns what a coordinator serves.
func NewSite(b *progress.Board, password func() string) Site {
	return Site{password: password, ready: b.Ready, status: b.Status, collect: func(metrics chan<- prometheus.Metric) { collect(b.Status(), metrics) }}
}

// policy lets a page load only what its own server has. Charts carry their styles inline.
const policy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// handler asks for the password if other machines may reach it.
func (s Site) handler(exposed bool) http.Handler {
	pages := http.NewServeMux()
	if s.status != nil {
		pages.HandleFunc("GET /status.json", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(s.status()) // the reader has gone
		})
	}
	if s.Page != nil {
		pages.Handle("GET /", s.Page)
	}
	site := web.Site{Ready: s.ready, Metrics: s.collect, Pages: pages, Refuse: func(w http.ResponseWriter, _ *http.Request, status int, reason string) {
		http.Error(w, reason, status)
	}}
	if exposed {
		site.Guard.Secret = s.password
	}
	return private(site.Handler())
}

// private tells browsers not to keep, frame or embed the answers.
func private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		next.ServeHTTP(w, r)
	})
}
