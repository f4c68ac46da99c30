package serve

import (
	"net/http"
	"strconv"
	"time"

	"github.com/lockstep-train/lockstep/internal/web"
)

func (s *server) routes() http.Handler {
	return web.Site{
		Guard: s.guard, Ready: func() bool { return !s.draining.Load() }, Metrics: s.metrics.registry,
		Pages: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.answer(w, r, func() error { return s.route(w, r) })
		}),
		Refuse: func(w http.ResponseWriter, r *http.Request, status int, reason string) {
			s.answer(w, r, func() error { return refuse(status, "%s", reason) })
		},
	}.Handler()
}

// answer calls try, which writes a success or returns an error having written nothing.
func (s *server) answer(w http.ResponseWriter, r *http.Request, try func() error) {
	start, status := time.Now(), http.StatusOK
	if s.draining.Load() {
		w.Header().Set("Connection", "close")
	}
	if err := try(); err != nil {
		status = writeError(w, err)
	}
	if r.URL.Path == "/predict" {
		s.metrics.requests.WithLabelValues(strconv.Itoa(status)).Inc()
		s.metrics.seconds.Observe(time.Since(start).Seconds())
	}
}

func (s *server) route(w http.ResponseWriter, r *http.Request) error {
	allowed := http.MethodPost
	switch r.URL.Path {
	case "/predict":
		if r.Method == http.MethodPost {
			return s.predict(w, r)
		}
	case "/", "/model":
		if allowed = "GET, HEAD"; r.Method == http.MethodGet || r.Method == http.MethodHead {
			e := s.edition.Load()
			e.send(w, jsonType, e.description)
			return nil
		}
	default:
		return refuse(http.StatusNotFound, "there is no such path: POST rows to /predict, or GET /model for their columns")
	}
	w.Header().Set("Allow", allowed)
	return refuse(http.StatusMethodNotAllowed, "%s takes %s", r.URL.Path, allowed)
}
