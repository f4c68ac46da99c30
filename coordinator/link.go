package coordinator

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/schedule"
	"github.com/lockstep-train/lockstep/internal/spool"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A link is one worker's stream. It has a goroutine for each direction, so a
// worker that stops reading blocks nobody else.
type link struct {
	*service
	id          schedule.ID
	name        string // safe to print
	peerAddress string
	stream      pb.CoordinatorService_TrainServer
	orders      chan order
	heard       atomic.Bool // since the step loop last looked

	// asked passes sum between the goroutines: it is the receiver's from an
	// order until the result, and then the step loop's.
	asked atomic.Bool
	sum   *nn.Sum // as long as the order's
	peaks int     // that the order's result has
	parts wire.Assembly

	// These are the step loop's.
	attempt    int // of the latest task
	manner     schedule.Manner
	weights    *snapshot  // those on their way, until the result shows that they came
	commit     *pb.Commit // for its next task
	knowsGroup bool
}

// queuedOrders is the most that can wait: an abort that its task's answer has crossed, the next task, and that one's abort.
const queuedOrders = 3

// An order without a task is to abort the last.
type order struct {
	task    *pb.Task
	weights []float32 // nil if the worker has them
}

// Train serves one worker until it leaves, breaks the protocol, or is lost.
func (s *service) Train(stream pb.CoordinatorService_TrainServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	hello := first.GetHello()
	from, _ := peer.FromContext(stream.Context())
	name := console.Printable(fmt.Sprintf("%.100s", hello.GetName()))
	who := fmt.Sprintf("%v (%s)", from.Addr, name)
	if reason := s.refusal(hello); reason != "" {
		s.log.Printf("Refused %s: %s.", who, reason)
		return status.Error(codes.FailedPrecondition, reason)
	}
	l := &link{service: s, id: schedule.ID(s.lastID.Add(1)), name: name, stream: stream, orders: make(chan order, queuedOrders)}
	s.log.Printf("Worker %d joined from %s, with %s on %s kernels.", l.id, who,
		console.Count(int(hello.GetThreads()), "thread"), console.Printable(fmt.Sprintf("%.20s", hello.GetKernels())))

	var sending sync.WaitGroup
	done := make(chan struct{})
	sending.Go(func() { l.send(done) })
	departure, failed := l.receive()
	close(done)
	s.post(event{link: l, departure: departure, failed: failed})
	sending.Wait()
	return status.Error(codes.Aborted, "this worker "+departure)
}

// refusal says why a worker cannot take part, if it cannot.
func (s *service) refusal(hello *pb.Hello) string {
	switch {
	case hello.GetProtocolVersion() != wire.ProtocolVersion || hello.GetArithmeticVersion() != nn.ArithmeticVersion:
		return fmt.Sprintf("the worker has protocol version %d and arithmetic version %d, and the coordinator has %d and %d: run the same release on both",
			hello.GetProtocolVersion(), hello.GetArithmeticVersion(), wire.ProtocolVersion, nn.ArithmeticVersion)
	case s.precision == nn.BF16 && !hello.GetBf16():
		return fmt.Sprintf("the run has --precision bf16, which needs a CPU with AVX-512 BF16, and the worker's %.20q kernels lack it", hello.GetKernels())
	}
	return ""
}

// hasLeft is the one departure that is not a loss.
const hasLeft = "has left"

// quote makes a worker's words fit for the log.
func quote(text string) string { return console.Printable(fmt.Sprintf("%.500s", text)) }

// receive returns how the worker went, and whether that was for an error of its own.
func (l *link) receive() (departure string, failed bool) {
	m := new(pb.TrainRequest)
	in := wire.Incoming{Message: m, Place: l.place}
	for {
		err := l.stream.RecvMsg(in)
		switch code := status.Code(err); {
		case err == nil && m.GetLeaving().GetFailure() != "":
			return "has failed: " + quote(m.GetLeaving().GetFailure()), true
		case err == nil && m.GetLeaving() != nil:
			return hasLeft, false
		case err == nil:
			l.heard.Store(true)
			err = l.accept(m)
		case code != codes.ResourceExhausted && code != codes.Internal: // those two are oversized and malformed messages
			return "is lost: its connection closed", false
		}
		if err != nil {
			return "is dropped for a bad message: " + status.Convert(err).Message(), true
		}
	}
}

var errOutOfTurn = errors.New("it came out of turn")

func (l *link) place(length int) ([]byte, error) {
	if !l.asked.Load() {
		return nil, errOutOfTurn
	}
	return l.parts.Place(length)
}

func (l *link) accept(m *pb.TrainRequest) error {
	result := m.GetResult()
	switch {
	case m.GetEvent() == nil:
		return nil
	case m.GetWarning() != nil:
		l.log.Printf("Worker %d warns: %s.", l.id, quote(m.GetWarning().GetText()))
		return nil
	case m.GetReady() != nil && l.sum == nil && closed(l.offered):
		if l.peerAddress = m.GetReady().GetPeerAddress(); l.job.Peers {
			if _, err := netip.ParseAddrPort(l.peerAddress); err != nil {
				return errors.New("it gave no address for its peers")
			}
		}
		l.sum = l.job.NewSum()
		l.parts.Vector = spool.Bytes(l.sum.Values)
		l.post(event{link: l})
		return nil
	case result == nil || !l.asked.Load() || result.GetFailure() != "" && l.manner != schedule.Together:
		return errOutOfTurn
	}
	if l.parts.Finish(4*len(l.sum.Values)) != nil || len(result.GetPeaks()) != l.peaks {
		return wire.ErrLength
	}
	l.sum.Peaks = result.GetPeaks()
	l.asked.Store(false)
	l.post(event{link: l, result: result})
	return nil
}

// send ends at its first error, whose cause the receiver sees too.
func (l *link) send(done <-chan struct{}) {
	heartbeat := time.NewTicker(wire.Heartbeat)
	defer heartbeat.Stop()
	for offered, err := l.offered, error(nil); err == nil; {
		select {
		case <-done:
			return
		case <-l.stopping:
			if l.end != nil {
				_ = l.stream.Send(&pb.TrainResponse{Event: &pb.TrainResponse_End{End: l.end}})
			}
			return
		case <-heartbeat.C:
			err = l.stream.Send(&pb.TrainResponse{})
		case <-offered:
			offered, err = nil, l.stream.Send(&pb.TrainResponse{Event: &pb.TrainResponse_Run{Run: l.job.Encode()}})
		case o := <-l.orders:
			m := &pb.TrainResponse{Event: &pb.TrainResponse_Task{Task: o.task}}
			if o.task == nil {
				m.Event = &pb.TrainResponse_Abort{Abort: &pb.Abort{}}
			}
			err = wire.Send(l.stream, spool.Bytes(o.weights), m)
		}
	}
}
