package allreduce

import (
	"context"
	"fmt"
	"sync"

	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A link sends to one peer, from a goroutine of its own, so that a slow peer holds up neither the arithmetic nor the others.
type link struct {
	ctx   context.Context
	close context.CancelFunc
	wake  chan struct{}

	mu    sync.Mutex
	queue []message
}

type message struct {
	request *pb.ExchangeRequest
	packed  []byte
}

func (p *Peers) dial(address string) *link {
	l := &link{wake: make(chan struct{}, 1)}
	l.ctx, l.close = context.WithCancel(context.Background())
	go func() {
		err := p.carry(l, address)
		p.fail(l, fmt.Errorf("cannot reach its peer at %s: %s", address, status.Convert(err).Message()))
	}()
	return l
}

// carry returns once the link has broken or been closed.
func (p *Peers) carry(l *link, address string) error {
	conn, err := transport.Dial(p.token.PeerTLS(), address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }() // nothing that is left matters
	stream, err := pb.NewPeerServiceClient(conn).Exchange(l.ctx)
	if err != nil {
		return err
	}
	go func() {
		for {
			select {
			case <-l.ctx.Done():
				return
			case <-l.wake:
			}
			for _, m := range l.take() {
				_ = stream.SendMsg(transport.Outgoing{Message: m.request, Part: m.packed}) // receiving gives the true cause
			}
		}
	}()
	return stream.RecvMsg(new(pb.ExchangeResponse))
}

func (l *link) send(m message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, m)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) take() (queue []message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue, l.queue = l.queue, nil
	return queue
}
