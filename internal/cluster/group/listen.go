package group

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/lockstep-train/lockstep/internal/cluster/gossip"
	"github.com/lockstep-train/lockstep/internal/cluster/spawn"
	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/nn"
)

// Options say where a cluster listens, and whether it starts its own workers.
type Options struct {
	Listen, Advertise gossip.Address
	TokenFile         string
	Precision         nn.Precision // that a worker must be able to compute

	Spawn   int      // the workers to start on this machine
	Command []string // that starts one, given --join
}

// Listen opens a cluster to workers, and either starts them or says how to.
func Listen(ctx context.Context, o *Options, board *progress.Board, log phrase.Logger) (*Cluster, error) {
	fallback := netip.AddrPortFrom(netip.IPv4Unspecified(), gossip.DefaultPort)
	here := o.Spawn > 0 && o.Listen == gossip.Address{}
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
		return nil, inputerr.Listen(fmt.Errorf("cannot listen on ports %d and %d of %v; is another coordinator there? --listen chooses others.\n%w", bind.Port(), bind.Port()+1, bind.Addr(), err))
	}
	c := newCluster(t, ports, o.Precision, board, log)
	if !private {
		invite(log, o, t, ports.bind, ports.public)
	}
	if o.Spawn > 0 {
		join := ports.bind
		if join.Addr().IsUnspecified() {
			join = netip.AddrPortFrom(gossip.Loopback, join.Port())
		}
		c.private = private
		if c.spawned, err = spawn.Start(o.Spawn, append(o.Command, "--join", join.String()), t); err != nil {
			c.Close(err)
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
func invite(log phrase.Logger, o *Options, t token.Token, bind, public netip.AddrPort) {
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
		log.Printf("For a worker on another machine, FILE is a copy of the token: scp -p %s HOST:FILE", phrase.ShellWord(t.Origin))
	default:
		log.Printf("A worker on another machine needs the token first. For a Linux HOST:\n"+
			"  ssh HOST 'umask 077; mkdir -p ~/.config/lockstep; cat > ~/.config/lockstep/token' < %s", phrase.ShellWord(t.Origin))
	}
}
