package gossip

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// DefaultPort is the coordinator's gossip port. gRPC takes the next one.
const DefaultPort = 7946

// RPCAddress returns where the coordinator with this gossip address serves gRPC.
func RPCAddress(gossip netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(gossip.Addr(), gossip.Port()+1)
}

// An Address is HOST:PORT as a user typed it, where either part may be left out. It is a flag value.
type Address struct {
	Host string
	Port uint16
}

// Set parses HOST, HOST:PORT or :PORT.
func (a *Address) Set(text string) error {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), "0"
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if _, notIP := netip.ParseAddr(host); err != nil || number == 65535 || notIP != nil && strings.ContainsAny(host, ":/ ") {
		return errors.New("want HOST:PORT, with a port below 65535")
	}
	*a = Address{host, uint16(number)}
	return nil
}

func (a *Address) String() string {
	if *a == (Address{}) {
		return ""
	}
	return net.JoinHostPort(a.Host, fmt.Sprint(a.Port))
}

// Type names the value in help.
func (*Address) Type() string { return "HOST:PORT" }

// Resolve looks the host up, IPv4 first, and takes the parts left out from fallback.
// memberlist would bind a name to every interface.
func (a Address) Resolve(ctx context.Context, fallback netip.AddrPort) ([]netip.AddrPort, error) {
	ips := []netip.Addr{fallback.Addr()}
	if a.Host != "" {
		var err error
		if ips, err = net.DefaultResolver.LookupNetIP(ctx, "ip", a.Host); err != nil {
			return nil, err
		}
	}
	if a.Port == 0 {
		a.Port = fallback.Port()
	}
	var all []netip.AddrPort
	for _, ip := range ips {
		all = append(all, netip.AddrPortFrom(ip.Unmap(), a.Port))
	}
	slices.SortStableFunc(all, func(a, b netip.AddrPort) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	return all, nil
}

// Endpoints resolves --listen and --advertise. A listener on every interface
// advertises the address that routable returns, unless told another.
func Endpoints(ctx context.Context, listen, advertise Address, fallback netip.AddrPort, routable func() netip.Addr) (bind, public netip.AddrPort, err error) {
	all, err := listen.Resolve(ctx, fallback)
	if err != nil {
		return bind, public, fmt.Errorf("--listen: %w", err)
	}
	bind, public = all[0], all[0]
	if bind.Addr().IsUnspecified() {
		public = netip.AddrPortFrom(routable(), bind.Port())
	}
	if all, err = advertise.Resolve(ctx, public); err != nil {
		return bind, public, fmt.Errorf("--advertise: %w", err)
	}
	return bind, all[0], nil
}

// SourceFor returns this machine's address on the route to peer. It sends nothing.
func SourceFor(peer netip.AddrPort) (netip.Addr, error) {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(peer))
	if err != nil {
		return netip.Addr{}, err
	}
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(), conn.Close()
}

// Loopback is the address of a cluster that stays on this machine.
var Loopback = netip.MustParseAddr("127.0.0.1")

// Outward guesses the address at which other machines reach this one: the first
// that is not on a bridge for local containers, IPv4 before IPv6, else Loopback.
func Outward() netip.Addr {
	best := Loopback
	interfaces, _ := net.Interfaces() // with none, loopback is right
	for _, i := range interfaces {
		local := slices.ContainsFunc([]string{"docker", "br-", "virbr", "cni", "podman"}, func(p string) bool { return strings.HasPrefix(i.Name, p) })
		if local || i.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, _ := i.Addrs()
		for _, address := range addresses {
			prefix, _ := netip.ParsePrefix(address.String())
			if ip := prefix.Addr(); ip.IsGlobalUnicast() && (best == Loopback || best.Is6() && ip.Is4()) {
				best = ip
			}
		}
	}
	return best
}
