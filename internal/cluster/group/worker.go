package group

import (
	"errors"
	"fmt"
	"io"
	"net"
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
	ID          placement.ID
	Threads     int
	Local       bool   // it is on this machine
	PeerAddress string // at which other workers reach it; empty if they cannot

	// Sum and Floats are room for its answers, which a Round may use as it likes between them.
	Sum    nn.Sum
	floats []float32

	*service
	name     string // safe to print
	stream   pb.CoordinatorService_TrainServer
	orders   chan order
	tickets  chan uint64
	ending   chan event    // takes the first departure
	gone     chan struct{} // closed after that
	messages atomic.Int64  // that it has sent
	ready    bool          // the receiver's

	// asked passes these between the goroutines: they are the receiver's from an order until the result, and then the group's.
	asked    atomic.Bool
	reply    transport.Assembly
	peaks    int // that the result has
	mayFail  bool
	answerTo chan<- answer

	// These are the cluster's, under its lock.
	noticed                 int64 // of its messages
	heardAt, suspendedUntil time.Time
	absent                  bool
	load                    int
	rowsPerSecond           float64
}

// mostThreads bounds what a worker may claim.
const mostThreads = 1 << 12

// Floats returns room for an answer of n floats.
func (w *Worker) Floats(n int) []float32 {
	w.floats = slices.Grow(w.floats[:0], n)[:n]
	return w.floats
}

// queuedOrders is the most that can wait: an abort that its task's answer has crossed, the next task, that one's abort, and its group's last.
const queuedOrders = 4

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
	w := &Worker{
		ID: placement.ID(s.lastID.Add(1)), Threads: int(min(max(hello.GetThreads(), 1), mostThreads)), service: s, name: name, stream: stream,
		orders: make(chan order, queuedOrders), tickets: make(chan uint64), ending: make(chan event, 1), gone: make(chan struct{}),
	}
	w.Local = host(from.Addr) == host(from.LocalAddr)
	s.Log.Printf("Worker %d joined from %s, with %s on %s kernels.", w.ID, who,
		phrase.Count(w.Threads, "thread"), phrase.Printable(fmt.Sprintf("%.20s", hello.GetKernels())))

	var sending sync.WaitGroup
	sending.Go(w.send)
	go w.receive()
	e := <-w.ending
	s.post(e)
	close(w.gone)
	sending.Wait()
	return status.Error(codes.Aborted, "this worker "+e.departure)
}

func host(address net.Addr) string {
	host, _, _ := net.SplitHostPort(fmt.Sprint(address)) // it is TCP's
	return host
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

// depart ends the worker's stream, unless that has been done. failed says that the cause is an error of its own.
func (w *Worker) depart(departure string, failed bool) {
	select {
	case w.ending <- event{w, departure, failed}:
	default:
	}
}

// drop is depart for an error in reading one of the worker's streams, or in what it said.
func (w *Worker) drop(err error) {
	s, remote := status.FromError(err)
	if code := s.Code(); errors.Is(err, io.EOF) || remote && code != codes.ResourceExhausted && code != codes.Internal { // those two are oversized and malformed messages
		w.depart("is lost: its connection closed", false)
	} else {
		w.depart("is dropped for a bad message: "+s.Message(), true)
	}
	<-w.gone
}

func (w *Worker) receive() {
	m := new(pb.TrainRequest)
	for in := (transport.Incoming{Message: m, Place: w.place}); ; {
		err := w.stream.RecvMsg(in)
		switch {
		case err == nil && m.GetLeaving().GetFailure() != "":
			w.depart("has failed: "+quote(m.GetLeaving().GetFailure()), true)
			return
		case err == nil && m.GetLeaving() != nil:
			w.depart(hasLeft, false)
			return
		case err == nil:
			w.messages.Add(1)
			err = w.accept(m)
		}
		if err != nil {
			w.drop(err)
			return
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
		w.Log.Printf("Worker %d warns: %s.", w.ID, quote(m.GetWarning().GetText()))
		return nil
	case m.GetReady() != nil && !w.ready && closed(w.offered):
		if w.PeerAddress = m.GetReady().GetPeerAddress(); w.PeerAddress != "" || w.run.GetNeedsPeers() {
			if _, err := netip.ParseAddrPort(w.PeerAddress); err != nil {
				return errors.New("it gave no address for its peers")
			}
		}
		w.ready = true
		w.post(event{worker: w})
		return nil
	case result == nil || !w.asked.Load() || result.GetFailure() != "" && !w.mayFail:
		return errOutOfTurn
	}
	if w.reply.Finish(len(w.reply.Vector)) != nil || len(result.GetPeaks()) != w.peaks {
		return transport.ErrLength
	}
	to := w.answerTo
	w.asked.Store(false)
	to <- answer{w.ID, result}
	return nil
}

// send ends at its first error, whose cause the receiver sees too.
func (w *Worker) send() {
	heartbeat := time.NewTicker(transport.Heartbeat)
	defer heartbeat.Stop()
	for offered, err := w.offered, error(nil); err == nil; {
		select {
		case <-w.gone:
			return
		case <-w.Open.Done():
			if w.end != nil {
				_ = w.stream.Send(&pb.TrainResponse{Event: &pb.TrainResponse_End{End: w.end}})
			}
			return
		case <-heartbeat.C:
			err = w.stream.Send(&pb.TrainResponse{})
		case <-offered:
			offered, err = nil, w.stream.Send(&pb.TrainResponse{Event: &pb.TrainResponse_Run{Run: w.run}})
		case ticket := <-w.tickets:
			err = w.stream.Send(&pb.TrainResponse{Event: &pb.TrainResponse_Ticket{Ticket: ticket}})
		case o := <-w.orders:
			m := &pb.TrainResponse{Event: &pb.TrainResponse_Task{Task: o.task}}
			if o.task == nil {
				m.Event = &pb.TrainResponse_Abort{Abort: &pb.Abort{}}
			}
			err = transport.Send(w.stream, spool.Bytes(o.weights), m)
		}
	}
}
