package web

import (
	stdlog "log"
	"net/http"
	"strings"
	"time"

	"github.com/lockstep-train/lockstep/internal/phrase"
)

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
