package gossip

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
)

func node(t *testing.T, start func(token.Token, netip.AddrPort, netip.AddrPort) (*Node, error), secret token.Token) (*Node, netip.AddrPort) {
	t.Helper()
	anyPort := netip.AddrPortFrom(Loopback, 0)
	n, err := start(secret, anyPort, anyPort)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n, netip.MustParseAddrPort(n.list.LocalNode().Address())
}

func TestAnyMemberLeadsToItsOwnCoordinator(t *testing.T) {
	secret := token.Random()
	coordinator, address := node(t, Coordinate, secret)
	node(t, Coordinate, secret) // another cluster with the same token
	seed := address
	for range 3 {
		worker, next := node(t, Follow, secret)
		if got, err := worker.Join(seed); got != address || err != nil {
			t.Fatalf("joining %v led to %v (%v), want %v", seed, got, err, address)
		}
		seed = next
	}

	members := coordinator.list.NumMembers()
	stranger, _ := node(t, Follow, token.Random())
	if _, err := stranger.Join(address); !errors.Is(err, ErrWrongToken) || stranger.list.NumMembers() != 1 || coordinator.list.NumMembers() > max(members, 4) {
		t.Errorf("a stranger got %v and knows %d members", err, stranger.list.NumMembers())
	}
	coordinator.Close()
	if _, err := stranger.Join(address); err == nil || errors.Is(err, ErrWrongToken) {
		t.Errorf("an absent coordinator gave %v", err)
	}
}

func TestAddressForms(t *testing.T) {
	for text, want := range map[string]Address{"host": {"host", 0}, "host:1": {"host", 1}, ":1": {"", 1}, "::1": {"::1", 0}, "[::1]:2": {"::1", 2}} {
		var got Address
		if err := got.Set(text); got != want || err != nil {
			t.Errorf("%s: got %+v (%v)", text, got, err)
		}
	}
	for _, text := range []string{"host:port", "host:65535", "http://host:1", "host:"} {
		if err := new(Address).Set(text); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestAListenerOnEveryInterfaceAdvertisesARoutableAddress(t *testing.T) {
	routable := func() netip.Addr { return netip.MustParseAddr("127.0.0.7") }
	for advertise, want := range map[Address]string{{}: "127.0.0.7:9", {Host: "127.0.0.8"}: "127.0.0.8:9", {Port: 5}: "127.0.0.7:5"} {
		bind, public, err := Endpoints(t.Context(), Address{Port: 9}, advertise, netip.MustParseAddrPort("0.0.0.0:7946"), routable)
		if bind.String() != "0.0.0.0:9" || public.String() != want || err != nil {
			t.Errorf("%+v: got %v and %v (%v), want %s", advertise, bind, public, err, want)
		}
	}
}
