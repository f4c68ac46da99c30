// Package gossip makes coordinator and workers members of one encrypted
// memberlist cluster, through which a worker finds the coordinator.
//
// Gossip only finds. It is slow to notice a death and can be wrong, so streams
// alone decide who has work.
package gossip

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
)

// A Node is this process's membership.
type Node struct {
	list     *memberlist.Memberlist
	delegate delegate
}

// A delegate tells a member that joins which coordinator this one follows.
// Asking the seed, and not searching the member list, means that a worker serves
// only the coordinator behind its --join, and never a dead one that is still listed.
type delegate struct {
	ours, theirs atomic.Value // strings: iCoordinate, or the gossip address of the coordinator
}

const iCoordinate = "coordinator"

func (d *delegate) LocalState(bool) []byte { return []byte(d.ours.Load().(string)) }

func (d *delegate) MergeRemoteState(theirs []byte, join bool) {
	if join {
		d.theirs.Store(string(theirs))
	}
}

func (*delegate) NodeMeta(int) []byte             { return nil }
func (*delegate) NotifyMsg([]byte)                {}
func (*delegate) GetBroadcasts(int, int) [][]byte { return nil }

// joinTimeout bounds one attempt, so that a coordinator at a new address is soon tried.
const joinTimeout = time.Second

func start(t token.Token, role, ours string, listen, advertise netip.AddrPort) (*Node, error) {
	n := &Node{}
	n.delegate.ours.Store(ours)
	config := memberlist.DefaultLANConfig()
	config.Name = role + "-" + rand.Text() // a known name at a new address would be rejected
	config.BindAddr, config.BindPort = listen.Addr().String(), int(listen.Port())
	config.AdvertiseAddr, config.AdvertisePort = advertise.Addr().String(), int(advertise.Port())
	config.SecretKey, config.Delegate = t.GossipKey(), &n.delegate
	config.TCPTimeout = joinTimeout
	config.LogOutput = io.Discard // its log has no levels, and nothing here acts on what it reports
	var err error
	n.list, err = memberlist.Create(config)
	return n, err
}

// Coordinate starts the coordinator's node.
func Coordinate(t token.Token, listen, advertise netip.AddrPort) (*Node, error) {
	return start(t, "coordinator", iCoordinate, listen, advertise)
}

// Follow starts a worker's node. A port of 0 takes a free one.
func Follow(t token.Token, listen, advertise netip.AddrPort) (*Node, error) {
	return start(t, "worker", "", listen, advertise)
}

// ErrWrongToken reports a member whose answer our key does not open.
var ErrWrongToken = errors.New("it has another token")

// Join enters the cluster of the member at seed and returns its coordinator's gossip address.
func (n *Node) Join(seed netip.AddrPort) (netip.AddrPort, error) {
	// memberlist flattens its errors into text.
	if _, err := n.list.Join([]string{seed.String()}); err != nil {
		if strings.Contains(err.Error(), "could decrypt") {
			return netip.AddrPort{}, ErrWrongToken
		}
		text := strings.TrimSpace(err.Error())
		return netip.AddrPort{}, errors.New(text[strings.LastIndex(text, ": ")+2:])
	}
	theirs, _ := n.delegate.theirs.Load().(string)
	coordinator := seed // the address that reached it is better than any it could name
	if theirs != iCoordinate {
		var err error
		if coordinator, err = netip.ParseAddrPort(theirs); err != nil {
			return coordinator, fmt.Errorf("the worker at %v knows of no coordinator", seed)
		}
		if coordinator.Addr().IsLoopback() { // as the seed sees it
			coordinator = netip.AddrPortFrom(seed.Addr(), coordinator.Port())
		}
	}
	n.delegate.ours.Store(coordinator.String())
	return coordinator, nil
}

// Close stops the node without waiting to say goodbye. The others notice within seconds.
func (n *Node) Close() { _ = n.list.Shutdown() }
