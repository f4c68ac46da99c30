package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/gossip"
	"github.com/lockstep-train/lockstep/internal/report"
	"github.com/lockstep-train/lockstep/internal/spawn"
	"github.com/lockstep-train/lockstep/internal/token"
	"github.com/lockstep-train/lockstep/nn"
)

// listen opens the cluster to workers, and either starts them or says how to.
func listen(ctx context.Context, o *Options, cpu *nn.CPU, log *console.Console) (*cluster, error) {
	fallback := netip.AddrPortFrom(netip.IPv4Unspecified(), gossip.DefaultPort)
	here := o.Spawn && o.Listen == gossip.Address{}
	if here {
		fallback = netip.AddrPortFrom(gossip.Loopback, 0)
	}
	// Spawned workers on loopback need no token that outlasts the run.
	t, private := token.Random(), here && o.TokenFile == "" && os.Getenv(token.Variable) == ""
	if !private {
		var err error
		if t, err = token.LoadOrCreate(o.TokenFile); err != nil {
			return nil, err
		}
	}
	bind, public, err := gossip.Endpoints(ctx, o.Listen, o.Advertise, fallback, gossip.Outward)
	if err != nil {
		return nil, err
	}
	ports, err := openPorts(t, bind, public)
	if err != nil {
		return nil, fault.Listen(fmt.Errorf("cannot listen on ports %d and %d of %v; is another coordinator there? --listen chooses others.\n%w", bind.Port(), bind.Port()+1, bind.Addr(), err))
	}
	c := newCluster(t, ports, o.Settings.Objective.Precision, cpu, log)
	if !private {
		invite(log, o, t, ports.bind, ports.public)
	}
	if o.Spawn {
		join := ports.bind
		if join.Addr().IsUnspecified() {
			join = netip.AddrPortFrom(gossip.Loopback, join.Port())
		}
		each := o.CPU
		if each.Threads == 0 {
			each.Threads = max(1, runtime.GOMAXPROCS(0)/o.Workers)
		}
		c.private = private
		if c.spawned, err = spawn.Start(o.Workers, join.String(), t, each, o.LogFormat); err != nil {
			c.close(err)
			return nil, fmt.Errorf("--spawn: %w", err)
		}
	}
	return c, nil
}

// ports are a coordinator's two, and the gossip port's addresses.
type ports struct {
	node         *gossip.Node
	rpc          net.Listener
	bind, public netip.AddrPort
}

// openPorts takes the gRPC port and the gossip port before it. If any port will
// do, it tries several, since the one before a free port may be taken.
func openPorts(t token.Token, bind, public netip.AddrPort) (p ports, err error) {
	address, tries := gossip.RPCAddress(bind), 1
	if bind.Port() == 0 {
		address, tries = bind, 20
	}
	for range tries {
		if p.rpc, err = net.Listen("tcp", address.String()); err != nil {
			break
		}
		port := uint16(p.rpc.Addr().(*net.TCPAddr).Port - 1)
		p.bind, p.public = netip.AddrPortFrom(bind.Addr(), port), netip.AddrPortFrom(public.Addr(), cmp.Or(public.Port(), port))
		if p.node, err = gossip.Coordinate(t, p.bind, p.public); err == nil {
			break
		}
		_ = p.rpc.Close() // it has served nobody
	}
	return p, err
}

// invite says how to join, and how to bring the token without showing it.
func invite(log *console.Console, o *Options, t token.Token, bind, public netip.AddrPort) {
	address := public.String()
	if o.Advertise.Host != "" {
		address = net.JoinHostPort(o.Advertise.Host, fmt.Sprint(public.Port()))
	}
	join := "worker --join " + address
	if o.TokenFile != "" {
		join += " --token-file FILE"
	}
	log.Printf("Listening on ports %d (gossip, TCP and UDP) and %d (gRPC). Start each worker with:\n  %s", bind.Port(), bind.Port()+1, join)
	switch {
	case bind.Addr().IsLoopback():
	case t.Origin == token.Variable:
		log.Printf("Give each worker the same %s.", token.Variable)
	case o.TokenFile != "":
		log.Printf("For a worker on another machine, FILE is a copy of the token: scp -p %s HOST:FILE", console.ShellWord(t.Origin))
	default:
		log.Printf("A worker on another machine needs the token first. For a Linux HOST:\n"+
			"  ssh HOST 'umask 077; mkdir -p ~/.config/lockstep; cat > ~/.config/lockstep/token' < %s", console.ShellWord(t.Origin))
	}
}

// openDashboard serves the board, unless that is turned off. It comes after listen, which may
// create the token, and whose ports it must not take.
func (r *run) openDashboard() (stop func(), err error) {
	o, nothing := r.options, func() {}
	if o.Dashboard == "" {
		return nothing, nil
	}
	// The token makes the password last over resumes. It is not looked for unless a password is needed.
	password := sync.OnceValues(func() (string, error) {
		t, err := token.Load(o.TokenFile)
		if _, missing := errors.AsType[*token.MissingError](err); missing && o.TokenFile == "" {
			return token.Random().Password(), nil
		} else if err != nil {
			return "", err
		}
		return t.Password(), nil
	})
	site := r.board.Site(func() string { text, _ := password(); return text })
	site.Page = report.Live(r.board.Status)
	server, err := site.Serve(o.Dashboard, r.log)
	switch {
	case err != nil && o.Dashboard == defaultDashboard: // nobody asked for it
		r.log.Printf("There is no dashboard: %v.", err)
		return nothing, nil
	case err != nil:
		return nil, fault.Listen(fmt.Errorf("--dashboard: %w", err))
	case !server.Exposed:
		r.log.Printf("Dashboard: %s", server.URL)
		return server.Close, nil
	}
	text, err := password()
	if err != nil {
		server.Close()
		return nil, fmt.Errorf("--dashboard needs a password beyond loopback: %w", err)
	}
	r.log.Printf("Dashboard: %s with any user name and the password %s", server.URL, text)
	return server.Close, nil
}
