// Package worker joins a cluster, holds shards, and trains whole networks on them or computes their gradients.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/gossip"
	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/ui/dashboard"
	"github.com/lockstep-train/lockstep/nn"
)

// Options are a worker's flags. None affects the model.
type Options struct {
	Join, Listen, Advertise gossip.Address
	TokenFile               string
	Stay                    bool
	GiveUpAfter             time.Duration
	Threads                 int
	Kernels                 string
	Monitor                 dashboard.Address

	Token *token.Token // if set, none is looked for
}

type worker struct {
	Options
	log phrase.Logger
	cpu *nn.CPU

	relayed      netip.AddrPort   // the coordinator that a worker at --join named, in case that worker goes
	bind, public netip.AddrPort   // of the latest gossip node, with a port of 0 if any would do
	shards       *exchange.Shards // they outlive a connection

	activity dashboard.Activity
	password atomic.Value // a string, once there is a token
}

// mostReasons bounds what a worker says, and remembers, during one wait.
const mostReasons = 20

// A worker that stays after a failure of its own waits before it joins again, and
// longer each time, since each attempt holds up a step of the others.
const firstBackoff, longestBackoff = time.Second, time.Minute

// A final error is one that trying again cannot fix.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// Run serves the coordinator behind o.Join until its run ends or ctx does, joining again whenever it is lost.
func Run(ctx context.Context, o Options, logger *slog.Logger) error {
	log := phrase.Logger{To: logger}
	if o.Join.Host == "" {
		return inputerr.Errorf("--join is needed: give the address that the coordinator prints, such as --join localhost:%d", gossip.DefaultPort)
	}
	if o.Join.Port == 0 {
		o.Join.Port = gossip.DefaultPort
	}
	cpu, err := option.StartCPU(o.Threads, o.Kernels)
	if err != nil {
		return err
	}
	defer cpu.Close()
	w := &worker{Options: o, log: log, cpu: cpu}
	if o.Monitor != "" {
		server, err := w.monitor()
		if err != nil {
			return err
		}
		defer server.Close()
	}

	patience := "as long as it takes"
	if o.Stay {
		o.GiveUpAfter = 0
	} else if o.GiveUpAfter > 0 {
		patience = fmt.Sprint("up to ", o.GiveUpAfter)
	}
	said, alone := map[string]bool{}, time.Now() // an absent coordinator can fail in several ways by turns
	for backoff := firstBackoff; ; {
		served, err := w.attempt(ctx)
		_, failed := errors.AsType[runFailure](err)
		_, hopeless := errors.AsType[final](err)
		_, own := errors.AsType[ownFailure](err)
		pause := transport.RetryEvery
		if own {
			pause, backoff = backoff, min(2*backoff, longestBackoff)
		} else if served {
			backoff = firstBackoff
		}
		if served {
			clear(said)
			alone = time.Now()
		}
		switch {
		case ctx.Err() != nil:
			log.Printf("Leaving the cluster.")
			return nil
		case err == nil && !o.Stay:
			log.Printf("The run has finished.")
			return nil
		case hopeless || (failed || own) && !o.Stay:
			return err
		case o.GiveUpAfter > 0 && time.Since(alone) > o.GiveUpAfter:
			return fmt.Errorf("gave up after %v: %w", o.GiveUpAfter, err)
		case err == nil:
			err = errors.New("the run has finished")
		}
		if why := err.Error(); !said[why] && len(said) < mostReasons {
			said[why] = true
			log.Printf("Waiting %s: %s.", patience, why)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// monitor serves the worker's probes and metrics.
func (w *worker) monitor() (*dashboard.Server, error) {
	w.password.Store("")
	server, err := w.activity.Site(func() string { return w.password.Load().(string) }).Serve(w.Monitor, w.log)
	if err != nil {
		return nil, inputerr.Listen(fmt.Errorf("--monitor: %w", err))
	}
	w.log.Printf("Metrics: %smetrics", server.URL)
	return server, nil
}

// attempt finds the coordinator and serves it. It returns no error if the run finished.
func (w *worker) attempt(ctx context.Context) (served bool, err error) {
	t, err := w.token()
	if err != nil {
		return false, err
	}
	w.password.Store(t.Password())
	lookup, cancel := context.WithTimeout(ctx, 2*time.Second) // a lost query is best asked again
	defer cancel()
	seeds, err := w.Join.Resolve(lookup, netip.AddrPort{})
	if err != nil {
		return false, fmt.Errorf("cannot look up %s", w.Join.Host)
	}
	if w.relayed.IsValid() {
		seeds = append(seeds, w.relayed)
	}
	var first error
	for _, seed := range seeds {
		node, coordinator, err := w.join(ctx, t, seed)
		if err == nil {
			defer node.Close()
			if coordinator != seed {
				w.relayed = coordinator
			}
			return w.serve(ctx, t, coordinator)
		}
		if _, hopeless := errors.AsType[final](err); first == nil || hopeless {
			first = err
		}
	}
	return false, first
}

func (w *worker) token() (token.Token, error) {
	if w.Token != nil {
		return *w.Token, nil
	}
	t, err := token.Load(w.TokenFile)
	if missing, ok := errors.AsType[*token.MissingError](err); ok {
		if w.TokenFile != "" {
			return t, fmt.Errorf("there is no token in the --token-file %s", w.TokenFile)
		}
		return t, fmt.Errorf("%w; a coordinator on this machine creates it, and one elsewhere prints how to bring it here", missing)
	} else if inputerr.Is(err) {
		return t, final{err}
	}
	return t, err
}

// join starts a new node each time, so that no node of a former cluster is carried into the next.
func (w *worker) join(ctx context.Context, t token.Token, seed netip.AddrPort) (node *gossip.Node, coordinator netip.AddrPort, err error) {
	source, err := gossip.SourceFor(seed)
	if err != nil {
		return nil, coordinator, fmt.Errorf("cannot reach %v: there is no route to it", seed)
	}
	w.bind, w.public, err = gossip.Endpoints(ctx, w.Listen, w.Advertise, netip.AddrPortFrom(source, 0), func() netip.Addr { return source })
	if err == nil {
		node, err = gossip.Follow(t, w.bind, w.public)
	}
	if err != nil {
		return nil, coordinator, fmt.Errorf("cannot gossip; check --listen and --advertise: %w", err)
	}
	if coordinator, err = node.Join(seed); err == nil {
		return node, coordinator, nil
	}
	node.Close()
	if errors.Is(err, gossip.ErrWrongToken) {
		return nil, coordinator, final{inputerr.Errorf("the cluster at %v refused %v: bring the coordinator's token here, as its output says", seed, t)}
	}
	return nil, coordinator, fmt.Errorf("cannot reach a coordinator at %v: %w", seed, err)
}
