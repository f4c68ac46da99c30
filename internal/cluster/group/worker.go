package group

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Worker is the coordinator's end of one worker's stream. It has a goroutine for
// each direction, so a worker that stops reading blocks nobody else.
type Worker struct {
	PeerAddress string // at which other workers reach it, if the run has peers

	// Sum and Floats are room for its answers, which a Round may use as it likes between them.
	Sum    nn.Sum
	floats []float32

	*service
	id     placement.ID
	name   string // safe to print
	stream pb.CoordinatorService_TrainServer
	orders chan order
	heard  atomic.Bool // since the group last looked
	ready  bool        // the receiver's

	// asked passes these between the goroutines: they are the receiver's from an order until the result, and then the group's.
	asked      atomic.Bool
	reply      transport.Assembly
	peaks      int // that the result has
	assignment placement.Assignment

	// These are the group's.
	attempt int       // of the latest task
	weights *snapshot // those on their way, until the result shows that they came
}

// Floats returns room for an answer of n floats.
func (w *Worker) Floats(n int) []float32 {
	w.floats = slices.Grow(w.floats[:0], n)[:n]
	return w.floats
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
	name := phrase.Printable(fmt.Sprintf("%.100s", hello.GetName()))
	who := fmt.Sprintf("%v (%s)", from.Addr, name)
	if reason := s.refusal(hello); reason != "" {
		s.Log.Printf("Refused %s: %s.", who, reason)
		return status.Error(codes.FailedPrecondition, reason)
	}
	w := &Worker{service: s, id: placement.ID(s.lastID.Add(1)), name: name, stream: stream, orders: make(chan order, queuedOrders)}
	s.Log.Printf("Worker %d joined from %s, with %s on %s kernels.", w.id, who,
		phrase.Count(int(hello.GetThreads()), "thread"), phrase.Printable(fmt.Sprintf("%.20s", hello.GetKernels())))

	var sending sync.WaitGroup
	done := make(chan struct{})
	sending.Go(func() { w.send(done) })
	departure, failed := w.receive()
	close(done)
	s.post(event{worker: w, departure: departure, failed: failed})
	sending.Wait()
	return status.Error(codes.Aborted, "this worker "+departure)
}

// refusal says why a worker cannot take part, if it cannot.
func (s *service) refusal(hello *pb.Hello) string {
	switch {
	case hello.GetProtocolVersion() != transport.ProtocolVersion || hello.GetArithmeticVersion() != nn.ArithmeticVersion:
		return fmt.Sprintf("the worker has protocol version %d and arithmetic version %d, and the coordinator has %d and %d: run the same release on both",
			hello.GetProtocolVersion(), hello.GetArithmeticVersion(), transport.ProtocolVersion, nn.ArithmeticVersion)
	case s.precision == nn.BF16 && !hello.GetBf16():
		return fmt.Sprintf("the run has --precision bf16, which needs a CPU with AVX-512 BF16, and the worker's %.20q kernels lack it", hello.GetKernels())
	}
	return ""
}

// hasLeft is the one departure that is not a loss.
const hasLeft = "has left"

// quote makes a worker's words fit for the log.
func quote(text string) string { return phrase.Printable(fmt.Sprintf("%.500s", text)) }

// receive returns how the worker went, and whether that was for an error of its own.
func (w *Worker) receive() (departure string, failed bool) {
	m := new(pb.TrainRequest)
	in := transport.Incoming{Message: m, Place: w.place}
	for {
		err := w.stream.RecvMsg(in)
		switch code := status.Code(err); {
		case err == nil && m.GetLeaving().GetFailure() != "":
			return "has failed: " + quote(m.GetLeaving().GetFailure()), true
		case err == nil && m.GetLeaving() != nil:
			return hasLeft, false
		case err == nil:
			w.heard.Store(true)
			err = w.accept(m)
		case code != codes.ResourceExhausted && code != codes.Internal: // those two are oversized and malformed messages
			return "is lost: its connection closed", false
		}
		if err != nil {
			return "is dropped for a bad message: " + status.Convert(err).Message(), true
		}
	}
}

var errOutOfTurn = errors.New("it came out of turn")

func (w *Worker) place(length int) ([]byte, error) {
	if !w.asked.Load() {
		return nil, errOutOfTurn
	}
	return w.reply.Place(length)
}

func (w *Worker) accept(m *pb.TrainRequest) error {
	result := m.GetResult()
	switch {
	case m.GetEvent() == nil:
		return nil
	case m.GetWarning() != nil:
		w.Log.Printf("Worker %d warns: %s.", w.id, quote(m.GetWarning().GetText()))
		return nil
	case m.GetReady() != nil && !w.ready && closed(w.offered):
		if w.PeerAddress = m.GetReady().GetPeerAddress(); w.run.GetPeers() {
			if _, err := netip.ParseAddrPort(w.PeerAddress); err != nil {
				return errors.New("it gave no address for its peers")
			}
		}
		w.ready = true
		w.post(event{worker: w})
		return nil
	case result == nil || !w.asked.Load() || result.GetFailure() != "" && w.assignment.Mode != placement.AllReduce:
		return errOutOfTurn
	}
	if w.reply.Finish(len(w.reply.Vector)) != nil || len(result.GetPeaks()) != w.peaks {
		return transport.ErrLength
	}
	w.asked.Store(false)
	w.post(event{worker: w, result: result})
	return nil
}

// send ends at its first error, whose cause the receiver sees too.
func (w *Worker) send(done <-chan struct{}) {
	heartbeat := time.NewTicker(transport.Heartbeat)
	defer heartbeat.Stop()
	for offered, err := w.offered, error(nil); err == nil; {
		select {
		case <-done:
			return
		case <-w.stopping:
			if w.end != nil {
				_ = w.stream.Send(&pb.TrainResponse{Event: &pb.TrainResponse_End{End: w.end}})
			}
			return
		case <-heartbeat.C:
			err = w.stream.Send(&pb.TrainResponse{})
		case <-offered:
			offered, err = nil, w.stream.Send(&pb.TrainResponse{Event: &pb.TrainResponse_Run{Run: w.run}})
		case o := <-w.orders:
			m := &pb.TrainResponse{Event: &pb.TrainResponse_Task{Task: o.task}}
			if o.task == nil {
				m.Event = &pb.TrainResponse_Abort{Abort: &pb.Abort{}}
			}
			err = transport.Send(w.stream, spool.Bytes(o.weights), m)
		}
	}
}
