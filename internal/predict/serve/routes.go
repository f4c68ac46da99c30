package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/web"
)

func (s *server) routes() http.Handler {
	return web.Site{
		Guard: s.guard, Ready: func() bool { return !s.draining.Load() }, Metrics: s.metrics.registry,
		Pages: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.answer(w, r, func() error { return s.route(w, r) })
		}),
		Refuse: func(w http.ResponseWriter, r *http.Request, status int, reason string) {
			s.answer(w, r, func() error { return httpErrorf(status, "%s", reason) })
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
		allowed = "GET, HEAD"
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			m := s.current.Load()
			m.send(w, jsonType, m.description)
			return nil
		}
	default:
		return httpErrorf(http.StatusNotFound, "there is no such path: POST rows to /predict, or GET /model for their columns")
	}
	w.Header().Set("Allow", allowed)
	return httpErrorf(http.StatusMethodNotAllowed, "%s takes %s", r.URL.Path, allowed)
}

// An httpError is the body of every answer but a success.
type httpError struct {
	status  int
	Message string `json:"error"`
	Row     int    `json:"row,omitempty"` // from 1
	Field   string `json:"field,omitempty"`
}

func (r *httpError) Error() string { return r.Message }

func httpErrorf(status int, format string, args ...any) error {
	return &httpError{status: status, Message: fmt.Sprintf(format, args...)}
}

// writeError answers with an error, and returns the status that it gave.
func writeError(w http.ResponseWriter, err error) int {
	r, ok := errors.AsType[*httpError](err)
	if !ok {
		r = &httpError{status: http.StatusInternalServerError, Message: err.Error()}
		if inputerr.Is(err) {
			r.status = http.StatusBadRequest
		}
		if cell, ok := errors.AsType[*table.CellError](err); ok {
			r.Row, r.Field = cell.Row+1, cell.Column
		}
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r) // a client that has gone cannot be told
	return r.status
}
