// Package allreduce sums workers' vectors directly among them. It decides nothing: the
// coordinator names each group, and falls back on its own exchange if one fails.
package allreduce

import (
	"net"
	"slices"
	"sync"

	"google.golang.org/grpc"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// Peers are one worker's connections to the others, for as long as it serves one coordinator.
type Peers struct {
	pb.UnimplementedPeerServiceServer
	token  token.Token
	server *grpc.Server
	spare  []byte // an all-reduce's room that nothing reads any more

	mu      sync.Mutex
	links   map[string]*link
	current *Sum
	opened  chan struct{} // closed when current changes
}

// Serve takes peers' chunks from a listener, until Close.
func Serve(t token.Token, listener net.Listener) *Peers {
	p := &Peers{token: t, server: transport.NewServer(t.PeerTLS()), links: map[string]*link{}, opened: make(chan struct{})}
	pb.RegisterPeerServiceServer(p.server, p)
	go func() { _ = p.server.Serve(listener) }() // if it fails, peers say that they cannot reach us
	return p
}

// Close ends every connection.
func (p *Peers) Close() {
	p.server.Stop()
	p.hangUp()
}

func (p *Peers) hangUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prune(nil)
}

// prune closes the links that have broken, and those to any address but some. The caller holds the lock.
func (p *Peers) prune(keep []string) {
	for address, l := range p.links {
		if l.ctx.Err() != nil || !slices.Contains(keep, address) {
			l.close()
			delete(p.links, address)
		}
	}
}

// open links an all-reduce to its peers, and lets their chunks in.
func (p *Peers) open(x *Sum) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prune(x.Addresses) // under the same lock, so a link that breaks is either replaced or fails x
	x.links = make([]*link, len(x.Addresses))
	for rank, address := range x.Addresses {
		if rank == x.Rank {
			continue
		} else if p.links[address] == nil {
			p.links[address] = p.dial(address)
		}
		x.links[rank] = p.links[address]
	}
	close(p.opened)
	p.current, p.opened = x, make(chan struct{})
}

// fail ends the all-reduce in progress if it uses a link.
func (p *Peers) fail(l *link, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.close(); p.current != nil && slices.Contains(p.current.links, l) {
		p.current.cancel(cause)
	}
}

// Exchange takes one peer's chunks. One that comes before our own task waits for it.
func (p *Peers) Exchange(stream pb.PeerService_ExchangeServer) error {
	var packed []byte
	request := new(pb.ExchangeRequest)
	in := transport.Incoming{Message: request, Place: func(length int) ([]byte, error) {
		packed = slices.Grow(packed, length)[:length]
		return packed, nil
	}}
	for ; ; packed = packed[:0] {
		if err := stream.RecvMsg(in); err != nil {
			return err
		}
		x, opened := p.latest()
		for ; x == nil || x.Attempt < request.GetAttempt(); x, opened = p.latest() {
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

func (p *Peers) latest() (*Sum, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current, p.opened
}
