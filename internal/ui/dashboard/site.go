// Package dashboard serves a process's status, metrics and probes.
package dashboard

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/web"
)

// A Site is what one process serves: probes for anyone, and behind a guard its metrics and any pages.
type Site struct {
	password func() string // asked for beyond loopback
	ready    func() bool
	collect  prometheus.CollectorFunc
	pages    http.Handler
}

// NewSite returns what a coordinator serves. page answers each GET that the site has no other answer for.
func NewSite(b *progress.Board, page http.Handler, password func() string) Site {
	pages := http.NewServeMux()
	pages.Handle("GET /", page)
	pages.HandleFunc("GET /status.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(b.Status()) // the reader has gone
	})
	return Site{password: password, ready: b.Ready, pages: pages, collect: func(metrics chan<- prometheus.Metric) { collect(b.Status(), metrics) }}
}

// policy lets a page load only what its own server has. Charts carry their styles inline.
const policy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// handler asks for the password if other machines may reach it.
func (s Site) handler(exposed bool) http.Handler {
	site := web.Site{Ready: s.ready, Metrics: s.collect, Pages: s.pages, Refuse: func(w http.ResponseWriter, _ *http.Request, status int, reason string) {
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

// DefaultAddress is below the cluster's ports, since a second cluster is likely to take those above.
const DefaultAddress = "127.0.0.1:7940"

// An Address is HOST:PORT, or empty for no server. It is a flag value, for which "off" is the empty one.
type Address string

// Set parses HOST:PORT, :PORT for every interface, or off.
func (a *Address) Set(text string) error {
	if text = strings.TrimSpace(text); strings.EqualFold(text, "off") {
		*a = ""
		return nil
	}
	_, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("want HOST:PORT, such as 127.0.0.1:8080, or off")
	}
	*a = Address(text)
	return nil
}

func (a *Address) String() string { return string(*a) }

// Type names the value in help.
func (*Address) Type() string { return "HOST:PORT|off" }

// A Server serves a Site.
type Server struct {
	URL     string // of its root
	Exposed bool   // other machines may reach it, so it asks for the password

	server   *http.Server
	listener net.Listener
}

// timeout bounds a request. Every answer is small and at hand.
const timeout = 10 * time.Second

// Serve starts a server. If it cannot have the port, it takes a free one on the same host and says so.
func (s Site) Serve(address Address, log phrase.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", string(address))
	if err != nil {
		host, _, _ := net.SplitHostPort(string(address))
		var again error
		if listener, again = net.Listen("tcp", net.JoinHostPort(host, "0")); again != nil {
			return nil, err
		}
		log.Printf("Taking a free port in place of %s (%v).", address, errors.Unwrap(err))
	}
	bound := listener.Addr().(*net.TCPAddr)
	exposed := !bound.IP.IsLoopback()
	server := web.NewServer(s.handler(exposed), timeout, log)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Printf("No longer serving on %v: %v.", bound, err)
		}
	}()
	return &Server{URL: rootURL(bound), Exposed: exposed, server: server, listener: listener}, nil
}

func rootURL(address *net.TCPAddr) string {
	host := address.IP.String()
	if name, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		host = name
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port)) + "/"
}

// Close drops every connection at once, so that no reader holds up the exit.
func (s *Server) Close() {
	_, _ = s.server.Close(), s.listener.Close() // the server has the listener only once its goroutine has run
}
