package allreduce

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/lockstep-train/lockstep/internal/exact"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Group is the workers of one attempt at a round.
type Group struct {
	Attempt   uint64   // grows from each to the next
	Addresses []string // the same for all of them
	Rank      int      // this worker's place among them
}

// A Sum sums one vector over a group.
//
// The vector is cut into chunks, which the workers own in turn. Each sends a chunk to its
// owner as soon as it has computed it, and the owner sends the total to everyone. So a
// worker sends and receives less than twice the vector, however many the workers are.
type Sum struct {
	Group
	peers      *Peers
	links      []*link // by rank; nil for our own
	own, total []int32
	chunk      int    // its values
	room       []byte // for each chunk, as we send it

	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}

	mu       sync.Mutex
	unready  []int // by chunk, our own values that are still being computed
	awaited  []int // by chunk, the vectors that total still lacks
	open     int   // the chunks that await any
	finished bool  // total is no longer ours to write
}

// chunkSize gives every worker as many chunks as any other. They are small enough that the first
// leaves early and the last comes back soon, and if there are several each, large enough to be worth a message.
func chunkSize(values, workers int) int {
	const least, most, several = 1 << 11, 1 << 14, 8
	share := exact.CeilDiv(values, workers)
	each := max(min(share/least, several), exact.CeilDiv(share, most))
	return exact.CeilDiv(share, each*run) * run
}

// Begin starts an all-reduce that sets total to the sum of every worker's own. Both are whole vectors of nn.
// The last all-reduce must have been waited for. Ending ctx ends this one.
func (p *Peers) Begin(ctx context.Context, g Group, own, total []int32) *Sum {
	x := &Sum{Group: g, peers: p, own: own, total: total, done: make(chan struct{})}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.chunk = chunkSize(len(own), len(g.Addresses))
	x.open = exact.CeilDiv(len(own), x.chunk)
	for c := range x.open {
		x.unready, x.awaited = append(x.unready, len(x.part(own, c))), append(x.awaited, 1)
		if x.owner(c) == g.Rank {
			x.awaited[c] = len(g.Addresses)
		}
	}
	if x.room, p.spare = p.spare, nil; len(x.room) < x.open*packedSize(x.chunk) {
		x.room = make([]byte, x.open*packedSize(x.chunk))
	}
	p.open(x)
	return x
}

func (x *Sum) owner(chunk int) int { return chunk % len(x.Addresses) }

func (x *Sum) part(vector []int32, chunk int) []int32 {
	return vector[chunk*x.chunk : min((chunk+1)*x.chunk, len(vector))]
}

// Ready says that a range of our own values is final. Each must be in one call, from any goroutine.
func (x *Sum) Ready(from, to int) {
	for c := from / x.chunk; c*x.chunk < to; c++ {
		x.mu.Lock()
		x.unready[c] -= min(to, (c+1)*x.chunk) - max(from, c*x.chunk)
		whole := x.unready[c] == 0
		x.mu.Unlock()
		if !whole {
			continue
		}
		if own := x.part(x.own, c); x.owner(c) != x.Rank {
			x.links[x.owner(c)].send(x.pack(c, own))
		} else {
			x.add(c, func(total []int32) error {
				for i, v := range own {
					total[i] += v
				}
				return nil
			})
		}
		runtime.Gosched() // the thread that computes may be the only one to send
	}
}

func (x *Sum) pack(chunk int, values []int32) message {
	return message{&pb.ExchangeRequest{Attempt: x.Attempt, Chunk: uint32(chunk)}, pack(x.room[chunk*packedSize(x.chunk):], values)}
}

var errUnexpected = errors.New("was sent a chunk that was not due")

// add lets f add one of the vectors that a chunk awaits.
func (x *Sum) add(chunk int, f func(total []int32) error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.finished {
		return
	} else if chunk >= len(x.awaited) || x.awaited[chunk] == 0 {
		x.cancel(errUnexpected)
		return
	}
	total, ours := x.part(x.total, chunk), x.owner(chunk) == x.Rank
	if !ours || x.awaited[chunk] == len(x.Addresses) {
		clear(total)
	}
	if err := f(total); err != nil {
		x.cancel(err)
		return
	}
	if x.awaited[chunk]--; x.awaited[chunk] > 0 {
		return
	}
	if ours && len(x.links) > 1 {
		m := x.pack(chunk, total)
		for i := 1; i < len(x.links); i++ { // each starts with another peer
			x.links[(x.Rank+i)%len(x.links)].send(m)
		}
	}
	if x.open--; x.open == 0 {
		close(x.done)
	}
}

// Wait returns once total is whole, or with the reason why it never will be.
func (x *Sum) Wait() (err error) {
	select {
	case <-x.done:
	case <-x.ctx.Done():
		err = context.Cause(x.ctx)
		x.peers.hangUp() // what is queued is of no use, and a link may be the cause
	}
	x.cancel(nil)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.finished = true
	return err
}

// Delivered says that every worker of the group has its total, so that nothing of ours is still on its way.
func (x *Sum) Delivered() { x.peers.spare = x.room }
