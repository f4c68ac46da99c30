// Package mesh sums workers' vectors directly among them. It decides nothing: the
// coordinator names each group, and falls back on its own exchange if one fails.
package mesh

import (
	"net"
	"slices"
	"sync"

	"google.golang.org/grpc"

	"github.com/lockstep-train/lockstep/internal/token"
	"github.com/lockstep-train/lockstep/internal/wire"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Mesh is one worker's connections to the others, for as long as it serves one coordinator.
type Mesh struct {
	pb.UnimplementedPeerServiceServer
	token  token.Token
	server *grpc.Server
	spare  []byte // an exchange's room that nothing reads any more

	mu      sync.Mutex
	links   map[string]*link
	current *Exchange
	opened  chan struct{} // closed when current changes
}

// Serve takes peers' chunks from a listener, until Close.
func Serve(t token.Token, listener net.Listener) *Mesh {
	m := &Mesh{token: t, server: wire.NewServer(t.PeerTLS()), links: map[string]*link{}, opened: make(chan struct{})}
	pb.RegisterPeerServiceServer(m.server, m)
	go func() { _ = m.server.Serve(listener) }() // if it fails, peers say that they cannot reach us
	return m
}

// Close ends every connection.
func (m *Mesh) Close() {
	m.server.Stop()
	m.hangUp()
}

func (m *Mesh) hangUp() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.prune(nil)
}

// prune closes the links that have broken, and those to any address but some. The caller holds the lock.
func (m *Mesh) prune(keep []string) {
	for address, l := range m.links {
		if l.ctx.Err() != nil || !slices.Contains(keep, address) {
			l.close()
			delete(m.links, address)
		}
	}
}

// open links an exchange to its peers, and lets their chunks in.
func (m *Mesh) open(x *Exchange) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.prune(x.Addresses) // under the same lock, so a link that breaks is either replaced or fails x
	x.links = make([]*link, len(x.Addresses))
	for rank, address := range x.Addresses {
		if rank == x.Rank {
			continue
		} else if m.links[address] == nil {
			m.links[address] = m.dial(address)
		}
		x.links[rank] = m.links[address]
	}
	close(m.opened)
	m.current, m.opened = x, make(chan struct{})
}

// fail ends the exchange in progress if it uses a link.
func (m *Mesh) fail(l *link, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l.close(); m.current != nil && slices.Contains(m.current.links, l) {
		m.current.cancel(cause)
	}
}

// Exchange takes one peer's chunks. One that comes before our own task waits for it.
func (m *Mesh) Exchange(stream pb.PeerService_ExchangeServer) error {
	var packed []byte
	request := new(pb.ExchangeRequest)
	in := wire.Incoming{Message: request, Place: func(length int) ([]byte, error) {
		packed = slices.Grow(packed, length)[:length]
		return packed, nil
	}}
	for ; ; packed = packed[:0] {
		if err := stream.RecvMsg(in); err != nil {
			return err
		}
		x, opened := m.latest()
		for ; x == nil || x.Attempt < request.GetAttempt(); x, opened = m.latest() {
			select {
			case <-opened:
			case <-stream.Context().Done():
				return stream.Context().Err()
			}
		}
		if x.Attempt == request.GetAttempt() {
			x.add(int(request.GetChunk()), func(total []int32) error { return addPacked(total, packed) })
		}
	}
}

func (m *Mesh) latest() (*Exchange, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.current, m.opened
}
