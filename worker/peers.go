package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/lockstep-train/lockstep/internal/gossip"
	"github.com/lockstep-train/lockstep/internal/mesh"
	"github.com/lockstep-train/lockstep/internal/pages"
	"github.com/lockstep-train/lockstep/internal/spool"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A peer is a session's part in steps that the workers take together. It holds every
// member's state, and changes that only when the coordinator commits a step.
type peer struct {
	*mesh.Mesh
	address   string   // at which the others reach it
	addresses []string // of the latest group
	states    []*nn.State

	// These are of the latest task together.
	round    *wire.Round
	total    *nn.Sum
	exchange *mesh.Exchange // nil unless it succeeded
	abort    context.CancelFunc
}

// newPeer listens beside the gossip port if that was chosen, and else on a free one.
func (s *session) newPeer(run *wire.Run) (*peer, error) {
	bind, public := s.bind, s.public
	if bind.Port() != 0 {
		bind = gossip.RPCAddress(bind)
	}
	listener, err := net.Listen("tcp", bind.String())
	if err != nil {
		return nil, fmt.Errorf("the run has --exchange peers, which needs the port after that of --listen: %w", err)
	}
	if public.Port() != 0 {
		public = gossip.RPCAddress(public)
	} else {
		public = netip.AddrPortFrom(public.Addr(), uint16(listener.Addr().(*net.TCPAddr).Port))
	}
	p := &peer{Mesh: mesh.Serve(s.token, listener), address: public.String(), total: run.NewSum(), abort: func() {}}
	for _, m := range run.Members {
		p.states = append(p.states, m.NewState(pages.Make[float32](m.Size()), m.Rule))
	}
	return p, nil
}

var errTurn = errors.New("the coordinator sent a task that does not follow from the last")

// commit applies the step that the last task summed, if the coordinator says that every worker has it.
func (s *session) commit(c *pb.Commit) error {
	p := s.peer
	if c != nil && (p == nil || p.exchange == nil || len(c.GetPeaks()) != len(p.total.Peaks)) {
		return errTurn
	} else if c != nil {
		p.exchange.Delivered()
		copy(p.total.Peaks, c.GetPeaks())
		s.computer.Apply(p.total, p.round)
	}
	if p != nil {
		p.exchange = nil
	}
	return nil
}

func (s *session) recall() error {
	s.sum.Values = s.sum.Values[:s.computer.run.StateSize()]
	wire.Gather(wire.Floats(*s.sum)[:0], nn.Vectors(s.peer.states))
	return s.answer(s.sum.Values, &pb.Result{})
}

// adopt points a round at the states that the peer holds, which the task's vector replaces if it has one.
func (s *session) adopt(round *wire.Round, g *pb.Group) error {
	p := s.peer
	if s.parts.Started() {
		if err := s.parts.Finish(len(spool.Bytes(s.weights))); err != nil {
			return err
		}
		wire.Scatter(nn.Vectors(p.states), s.weights)
	}
	for i, m := range round.Members {
		p.states[m].Step, p.states[m].Scales, round.States[i] = round.States[i].Step, round.States[i].Scales, p.states[m]
	}
	if len(g.GetAddresses()) > 0 {
		p.addresses = g.GetAddresses()
	}
	if p.round = round; int(g.GetRank()) >= len(p.addresses) {
		return errTurn
	}
	return nil
}

// startTogether answers with only the loss and peaks of our own shards, or with why there is no total, and then calls done.
func (s *session) startTogether(ctx context.Context, task *pb.Task, done func()) {
	attempt, abort := context.WithCancel(ctx)
	s.peer.abort = abort
	go func() {
		defer done()
		defer abort()
		parts := s.computer.run.Divide(nil, s.sum, s.peer.round)
		result, err := s.sumTogether(ctx, attempt, task)
		if err != nil {
			result = &pb.Result{Peaks: s.sum.Peaks, Failure: printable(err)}
		}
		var losses []int32
		for _, part := range parts {
			losses = append(losses, part.Loss()...)
		}
		_ = s.answer(losses, result) // receiving gives the cause of a broken stream
	}()
}

func (s *session) sumTogether(ctx, attempt context.Context, task *pb.Task) (*pb.Result, error) {
	p, run, g := s.peer, s.computer.run, task.GetGroup()
	if err := s.computer.Gather(ctx, p.round, wire.Convert[int](task.GetShards()), s.fetcher(run)); err != nil {
		return nil, fmt.Errorf("cannot get its rows: %w", err)
	}
	run.Divide(nil, p.total, p.round)
	x := p.Begin(attempt, mesh.Group{Attempt: g.GetAttempt(), Addresses: p.addresses, Rank: int(g.GetRank())}, s.sum.Values, p.total.Values)
	result := s.timed(task, func() { s.computer.Stream(s.sum, p.round, x.Ready) })
	err := x.Wait()
	if err == nil {
		p.exchange = x
	}
	return result, err
}

// rest ends any task that is under way.
func (s *session) rest() {
	if s.peer != nil {
		s.peer.abort()
		s.working.Lock()
		defer s.working.Unlock()
	}
}
