package group

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A call is a stream that a worker has been asked to open.
type call struct {
	worker *Worker
	opened chan pb.CoordinatorService_CallServer
	over   <-chan struct{}
}

// Call holds a stream open for as long as its caller needs it.
func (s *service) Call(stream pb.CoordinatorService_CallServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	found, ok := s.calls.LoadAndDelete(first.GetTicket())
	if !ok {
		return status.Error(codes.NotFound, "nobody is waiting for this call")
	}
	c := found.(call)
	c.opened <- stream
	select {
	case <-c.over:
	case <-c.worker.gone:
	case <-s.Open.Done():
	}
	return nil
}

var errGone = errors.New("the worker has gone")

// Call has the worker open a stream of its own, and talks over that. If talk fails before
// ctx ends, the worker is dropped, so the error needs no other handling than a lost worker's.
func (w *Worker) Call(ctx context.Context, talk func(transport.Stream) error) error {
	over, end := context.WithCancel(ctx)
	defer end()
	c, ticket := call{w, make(chan pb.CoordinatorService_CallServer, 1), over.Done()}, w.lastTicket.Add(1)
	w.calls.Store(ticket, c)
	defer w.calls.Delete(ticket)
	for tickets := w.tickets; ; {
		select {
		case tickets <- ticket:
			tickets = nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-w.gone:
			return errGone
		case stream := <-c.opened:
			err := talk(heardStream{stream, w})
			if err != nil && ctx.Err() == nil {
				w.drop(err)
			}
			return err
		}
	}
}

// A heardStream counts its messages as signs of life, since heartbeats may wait behind them on a slow link.
type heardStream struct {
	transport.Stream
	worker *Worker
}

func (s heardStream) RecvMsg(m any) error {
	err := s.Stream.RecvMsg(m)
	if err == nil {
		s.worker.messages.Add(1)
	}
	return err
}

// Probe times the link to the worker, with ever larger messages until one takes long enough to tell.
func (w *Worker) Probe(ctx context.Context) (link placement.Link, err error) {
	const pings, least, most, enough = 3, 1 << 16, 1 << 22, 20 * time.Millisecond
	err = w.Call(ctx, func(stream transport.Stream) (err error) {
		var took time.Duration
		echo := func(bytes int) {
			began := time.Now()
			if err = transport.Send(stream, make([]byte, bytes), &pb.CallResponse{Event: &pb.CallResponse_Probe{Probe: &pb.Probe{}}}); err == nil {
				err = stream.RecvMsg(new(pb.CallRequest))
			}
			took = time.Since(began)
		}
		for i := 0; i < pings && err == nil; i++ {
			if echo(0); i == 0 || took.Seconds() < link.RoundTrip {
				link.RoundTrip = took.Seconds()
			}
		}
		for bytes := least; bytes <= most && (bytes == least || took < enough) && err == nil; bytes *= 4 {
			echo(bytes)
			link.BytesPerSecond = float64(bytes) / max(took.Seconds()-link.RoundTrip, took.Seconds()/2, 1e-9)
		}
		return err
	})
	return link, err
}
