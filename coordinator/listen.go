package coordinator

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"strings"

	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/gossip"
	"github.com/lockstep-train/lockstep/internal/spawn"
	"github.com/lockstep-train/lockstep/internal/token"
	"github.com/lockstep-train/lockstep/nn"
)

// listen opens the cluster to workers, and either starts them or says how to.
func listen(ctx context.Context, o *Options, cpu *nn.CPU, log *console.Console) (*cluster, error) {
	// Spawned workers on loopback need no token that anyone else could know.
	private := o.Spawn && o.Listen == gossip.Address{}
	t, fallback := token.Random(), netip.AddrPortFrom(gossip.Loopback, 0)
	if !private {
		var err error
		if t, err = token.LoadOrCreate(o.TokenFile); err != nil {
			return nil, err
		}
		fallback = netip.AddrPortFrom(netip.IPv4Unspecified(), gossip.DefaultPort)
	}
	bind, public, err := gossip.Endpoints(ctx, o.Listen, o.Advertise, fallback, gossip.Outward)
	if err != nil {
		return nil, fault.Inputf("%w", err)
	}
	if private {
		public = bind
	}
	node, listener, err := openPorts(t, bind, public)
	if err != nil {
		return nil, fault.Inputf("cannot listen on ports %d and %d of %v; is another coordinator there? --listen chooses others.\n%w", bind.Port(), bind.Port()+1, bind.Addr(), err)
	}
	c := newCluster(t, node, listener, cpu, log)
	if !private {
		invite(log, o, t, bind, public)
	}
	if o.Spawn {
		join := listener.Addr().(*net.TCPAddr).AddrPort()
		if join.Addr().IsUnspecified() {
			join = netip.AddrPortFrom(gossip.Loopback, join.Port())
		}
		each := cli.CPU{Threads: o.CPU.Threads, Kernels: o.CPU.Kernels}
		if each.Threads == 0 {
			each.Threads = max(1, runtime.GOMAXPROCS(0)/o.Workers)
		}
		c.private = private
		if c.spawned, err = spawn.Start(o.Workers, netip.AddrPortFrom(join.Addr(), join.Port()-1).String(), t, each); err != nil {
			c.close(err)
			return nil, fmt.Errorf("--spawn: %w", err)
		}
	}
	return c, nil
}

// openPorts takes the gRPC port and the gossip port before it. If any port will
// do, it tries several, since the one before a free port may be taken.
func openPorts(t token.Token, bind, public netip.AddrPort) (node *gossip.Node, listener net.Listener, err error) {
	address, tries := gossip.RPCAddress(bind), 1
	if bind.Port() == 0 {
		address, tries = bind, 20
	}
	for range tries {
		if listener, err = net.Listen("tcp", address.String()); err != nil {
			break
		}
		bind = netip.AddrPortFrom(bind.Addr(), uint16(listener.Addr().(*net.TCPAddr).Port-1))
		if address.Port() == 0 {
			public = bind
		}
		if node, err = gossip.Coordinate(t, bind, public); err == nil {
			break
		}
		_ = listener.Close() // it has served nobody
	}
	return node, listener, err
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
		log.Printf("For a worker on another machine, FILE is a copy of the token: scp -p %s HOST:FILE", shellWord(t.Origin))
	default:
		log.Printf("A worker on another machine needs the token first. For a Linux HOST:\n"+
			"  ssh HOST 'umask 077; mkdir -p ~/.config/lockstep; cat > ~/.config/lockstep/token' < %s", shellWord(t.Origin))
	}
}

// shellWord quotes a path that a shell would split or expand.
func shellWord(path string) string {
	if strings.Trim(strings.ToLower(path), "abcdefghijklmnopqrstuvwxyz0123456789/._-") == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
