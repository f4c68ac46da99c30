// Package serve answers HTTP requests for a model's predictions.
package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/web"
	"github.com/lockstep-train/lockstep/nn"
)

// Options are those of a server.
type Options struct {
	Model     string  // a path or an s3:// address
	Threshold float64 // or 0
	Threads   int
	Kernels   string
	Reading   table.Options

	Listen              string
	TokenFile           string
	TLSCert, TLSKey     string
	MaxBodyMiB          int
	Timeout, DrainDelay time.Duration
}

type server struct {
	Options
	log     phrase.Logger
	cpu     *nn.CPU // only says how many compute at once, and with which kernels
	guard   web.Guard
	metrics *metrics

	current  atomic.Pointer[loadedModel]
	draining atomic.Bool
	large    chan struct{} // one for each large request that is being worked on
}

// Run serves until ctx ends, and then until the requests that have begun are answered.
func Run(ctx context.Context, o Options, log phrase.Logger) error {
	s, err := newServer(o, log)
	if err != nil {
		return err
	}
	watcher, err := s.load(ctx)
	if err != nil {
		return err
	}
	listener, url, err := s.listen()
	if err != nil {
		return err
	}
	log.Printf("Serving %v at %s", s.current.Load(), url)

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watching.Go(func() { watcher.run(ctx) })
	return s.serve(ctx, listener)
}

func newServer(o Options, log phrase.Logger) (*server, error) {
	if o.Timeout <= 0 || o.DrainDelay < 0 {
		return nil, inputerr.Errorf("--timeout must be above 0, and --drain-delay not below it")
	}
	if err := o.Reading.Check(); err != nil {
		return nil, err
	}
	guard, err := newGuard(o.TokenFile)
	if err != nil {
		return nil, err
	}
	cpu, err := option.StartCPU(o.Threads, o.Kernels)
	if err != nil {
		return nil, err
	}
	cpu.Close()
	return &server{Options: o, log: log, cpu: cpu, guard: guard, metrics: newMetrics(), large: make(chan struct{}, cpu.Threads())}, nil
}

// listen opens no port that it would be unsafe to answer on.
func (s *server) listen() (listener net.Listener, url string, err error) {
	address, err := net.ResolveTCPAddr("tcp", s.Listen)
	if err != nil {
		return nil, "", inputerr.Errorf("--listen %q: want HOST:PORT, such as 127.0.0.1:8080: %w", s.Listen, err)
	}
	exposed := !address.IP.IsLoopback()
	if exposed && s.guard.Secret == nil {
		return nil, "", inputerr.Errorf("--listen %s can be reached from other machines, so it needs a token for clients to send: "+
			"set %s or give --api-token-file, with a secret such as `openssl rand -hex 16` prints", s.Listen, TokenVariable)
	}
	var certificate tls.Certificate
	secure := s.TLSCert != "" || s.TLSKey != ""
	if secure {
		if certificate, err = tls.LoadX509KeyPair(s.TLSCert, s.TLSKey); err != nil {
			return nil, "", inputerr.Errorf("--tls-cert and --tls-key need a certificate and its key: %w", err)
		}
	}
	if listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", inputerr.Listen(err))
	}
	s.guard.Name, _, _ = net.SplitHostPort(s.Listen) // it has been resolved
	if secure {
		return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + listener.Addr().String(), nil
	}
	if exposed {
		s.log.Printf("The token and the rows will travel unencrypted: give --tls-cert and --tls-key, unless a proxy or the network encrypts them.")
	}
	return listener, "http://" + listener.Addr().String(), nil
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	server := web.NewServer(s.routes(), s.Timeout, s.log)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.draining.Store(true)
	s.log.Printf("Draining: the requests that have begun will be answered.")
	time.Sleep(s.DrainDelay)
	last, cancel := context.WithTimeout(context.Background(), server.ReadHeaderTimeout+server.WriteTimeout)
	defer cancel()
	if err := server.Shutdown(last); err != nil {
		return errors.Join(fmt.Errorf("some requests outlasted --timeout, and were cut off: %w", err), server.Close())
	}
	return nil
}

// TokenVariable is the environment variable that may hold the bearer token.
const TokenVariable = "LOCKSTEP_API_TOKEN"

// newGuard asks for the token in a file or the environment, if there is one.
func newGuard(file string) (g web.Guard, err error) {
	var t token.Token
	switch text := os.Getenv(TokenVariable); {
	case file != "":
		if t, err = token.Load(file); errors.As(err, new(*token.MissingError)) {
			err = inputerr.Errorf("--api-token-file %s is absent or empty", file)
		}
	case text != "":
		t, err = token.Parse(text, TokenVariable)
	default:
		return g, nil
	}
	if err != nil {
		return g, err
	}
	if cluster, err := token.Load(os.Getenv("LOCKSTEP_TOKEN_FILE")); err == nil && cluster.Reveal() == t.Reveal() {
		return g, inputerr.Errorf("%v is the cluster's, with which a client could read the training data: give the server one of its own", t)
	}
	return web.Guard{Secret: t.Reveal}, nil
}
