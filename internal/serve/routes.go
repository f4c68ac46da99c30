package serve

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A route writes a success, or returns an error having written nothing.
type route struct {
	method string
	public bool // it needs no token, as a probe has none
	handle func(http.ResponseWriter, *http.Request) error
}

func (s *server) routes() http.Handler {
	routes := map[string]route{
		"/predict": {http.MethodPost, false, s.predict},
		"/model":   {http.MethodGet, false, s.describe},
		"/":        {http.MethodGet, false, s.describe},
		"/metrics": {http.MethodGet, false, s.metrics.handle},
		"/healthz": {http.MethodGet, true, func(w http.ResponseWriter, _ *http.Request) error { return ok(w) }},
		"/readyz":  {http.MethodGet, true, s.ready},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, status := time.Now(), http.StatusOK
		w.Header().Set("X-Content-Type-Options", "nosniff") // answers repeat users' text
		if s.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		if err := s.follow(routes[r.URL.Path], w, r); err != nil {
			status = writeError(w, err)
		}
		if r.URL.Path == "/predict" {
			s.metrics.requests.WithLabelValues(strconv.Itoa(status)).Inc()
			s.metrics.seconds.Observe(time.Since(start).Seconds())
		}
	})
}

func (s *server) follow(to route, w http.ResponseWriter, r *http.Request) error {
	if err := s.gate.checkHost(r); err != nil {
		return err
	}
	if !to.public {
		if err := s.gate.checkToken(r); err != nil {
			return err
		}
	}
	switch {
	case to.handle == nil:
		return refuse(http.StatusNotFound, "there is no such path: POST rows to /predict, or GET /model for their columns")
	case r.Method != to.method && (r.Method != http.MethodHead || to.method != http.MethodGet):
		w.Header().Set("Allow", strings.Replace(to.method, "GET", "GET, HEAD", 1))
		return refuse(http.StatusMethodNotAllowed, "%s takes %s", r.URL.Path, to.method)
	}
	return to.handle(w, r)
}

func ok(w http.ResponseWriter) error {
	_, _ = io.WriteString(w, "ok\n") // a client that has gone cannot be told
	return nil
}

func (s *server) ready(w http.ResponseWriter, _ *http.Request) error {
	if s.draining.Load() {
		return refuse(http.StatusServiceUnavailable, "the server is stopping")
	}
	return ok(w)
}

func (s *server) describe(w http.ResponseWriter, _ *http.Request) error {
	e := s.edition.Load()
	e.send(w, jsonType, e.description)
	return nil
}
