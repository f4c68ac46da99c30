package worker

import (
	"context"
	"errors"

	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// answer opens the call that a ticket asks for, and serves it in the background.
func (s *session) answer(ctx, stop context.Context, ticket uint64) error {
	tasks := s.tasks
	if tasks == nil {
		return errors.New("the coordinator asked for a call before the run")
	}
	go func() {
		stream, err := s.client.Call(ctx)
		if err == nil {
			err = stream.Send(&pb.CallRequest{Event: &pb.CallRequest_Ticket{Ticket: ticket}})
		}
		if err == nil {
			err = tasks.Answer(ctx, stop, liveStream{stream, s})
		}
		s.failCall(err)
	}()
	return nil
}

// Hold is for [exchange.Link].
func (s *session) Hold(work func()) {
	if s.holding.TryRLock() {
		defer s.holding.RUnlock()
		work()
	}
}

// A liveStream counts its messages as signs of the coordinator's life, since heartbeats may wait behind them on a slow link.
type liveStream struct {
	transport.Stream
	session *session
}

func (s liveStream) RecvMsg(m any) error {
	err := s.Stream.RecvMsg(m)
	if err == nil {
		s.session.alive()
	}
	return err
}
