package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/gossip"
	"github.com/lockstep-train/lockstep/internal/pages"
	"github.com/lockstep-train/lockstep/internal/spool"
	"github.com/lockstep-train/lockstep/internal/token"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A session is one connection to a coordinator.
type session struct {
	*worker
	token   token.Token
	address netip.AddrPort
	client  pb.CoordinatorServiceClient
	stream  pb.CoordinatorService_TrainClient

	sending sync.Mutex   // a stream takes one sender at a time
	working sync.Mutex   // held from a task to its result, so that leaving waits for it
	quiet   atomic.Int32 // heartbeat intervals spent waiting on the coordinator; negative while computing
	served  bool

	spoolFailed sync.Once

	weights []float32 // room for what comes with a task
	parts   wire.Assembly
	sum     *nn.Sum
	peer    *peer // nil unless the run has peers
}

// patience is the heartbeats that a coordinator may miss: 2 s. Hanging up on one
// that is only slow costs a new connection and nothing else.
const patience = 20

var errSilent = errors.New("it has fallen silent")

// A runFailure is the coordinator's word that its run has ended badly.
type runFailure struct{ cause string }

func (f runFailure) Error() string { return "the run failed: " + console.Printable(f.cause) }

// serve returns no error if the run finished, and reports whether the coordinator answered at all.
func (w *worker) serve(stop context.Context, t token.Token, coordinator netip.AddrPort) (served bool, err error) {
	s := &session{worker: w, token: t, address: gossip.RPCAddress(coordinator)}
	conn, err := wire.Dial(t.WorkerTLS(), s.address.String())
	if err != nil {
		return false, err
	}
	defer func() { _ = conn.Close() }() // nothing is left to send
	s.client = pb.NewCoordinatorServiceClient(conn)

	ctx, hangUp := context.WithCancelCause(context.WithoutCancel(stop))
	defer hangUp(nil)
	go every(ctx, func() {
		if s.quiet.Add(1) > patience {
			hangUp(errSilent)
		}
	})
	err = s.converse(ctx, stop)
	w.activity.Leave()
	if s.peer != nil {
		s.rest()
		s.peer.Close()
	}
	if _, own := errors.AsType[ownFailure](err); own {
		s.computer = nil
		runtime.GC() // which gives back the disk that its shards took
		return true, err
	}
	if _, ended := errors.AsType[runFailure](err); err == nil || ended {
		return s.served, err
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cause := status.Convert(err).Message()
	switch {
	case status.Code(err) == codes.FailedPrecondition:
		return false, final{fmt.Errorf("the coordinator at %v refused this worker: %s", s.address, cause)}
	case !s.served:
		return false, fmt.Errorf("gossip got through, but gRPC to %v does not; that port must be open too: %s", s.address, cause)
	case ctx.Err() == nil && (status.Code(err) == codes.Unavailable || errors.Is(err, io.EOF)):
		cause = "the connection has closed"
	}
	return true, fmt.Errorf("lost the coordinator at %v: %s", coordinator, cause)
}

// every calls f once a heartbeat. Ticks are dropped while the process is frozen, so its own pause is not taken for the coordinator's.
func every(ctx context.Context, f func()) {
	ticker := time.NewTicker(wire.Heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			f()
		}
	}
}

// SendMsg is for wire.Send.
func (s *session) SendMsg(m any) error {
	s.send(m)
	s.alive() // flow control let a part through
	return nil
}

// send drops its error, since receiving gives the true cause of a broken stream.
func (s *session) send(m any) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.stream.SendMsg(m)
}

func (s *session) converse(ctx, stop context.Context) (err error) {
	if s.stream, err = s.client.Train(ctx); err != nil {
		return err
	}
	host, _ := os.Hostname() // only a label
	s.send(&pb.TrainRequest{Event: &pb.TrainRequest_Hello{Hello: &pb.Hello{
		ProtocolVersion: wire.ProtocolVersion, ArithmeticVersion: nn.ArithmeticVersion,
		Name: fmt.Sprintf("%s, process %d", host, os.Getpid()), Kernels: s.cpu.Kernels(), Threads: uint32(s.cpu.Threads()),
		Bf16: s.cpu.Check(nn.BF16) == nil,
	}}})
	go every(ctx, func() { s.send(&pb.TrainRequest{}) })
	defer context.AfterFunc(stop, func() {
		s.working.Lock()
		defer s.working.Unlock()
		s.send(&pb.TrainRequest{Event: &pb.TrainRequest_Leaving{Leaving: &pb.Leaving{}}})
	})()

	m := new(pb.TrainResponse)
	for in := (wire.Incoming{Message: m, Place: s.parts.Place}); err == nil; {
		if err = s.stream.RecvMsg(in); err != nil {
			break
		}
		s.quiet.Store(0)
		if !s.served {
			s.served = true
			s.activity.Join()
			s.log.Printf("Joined the coordinator at %v, with %s on %s kernels.", s.address.Addr(), console.Count(s.cpu.Threads(), "thread"), s.cpu.Kernels())
		}
		switch event := m.GetEvent().(type) {
		case *pb.TrainResponse_Run:
			err = s.begin(event.Run)
		case *pb.TrainResponse_Abort:
			if s.peer != nil {
				s.peer.abort()
			}
		case *pb.TrainResponse_Task:
			err = s.perform(ctx, event.Task)
		}
		if err != nil {
			err = s.fail(err, m)
		}
		if end := m.GetEnd(); end != nil {
			s.rest()
			s.computer = nil
			if end.GetFailure() != "" {
				return runFailure{end.GetFailure()}
			}
			return nil
		}
	}
	return err
}

// busy stops the count of the coordinator's silence while f keeps us from listening.
func (s *session) busy(f func()) {
	s.quiet.Store(-1 << 31)
	f()
	s.quiet.Store(0)
}

func (s *session) begin(m *pb.Run) error {
	run, err := wire.DecodeRun(m)
	if err != nil {
		return err
	} else if s.sum != nil {
		return errors.New("the coordinator sent a second run")
	}
	ready := &pb.Ready{}
	s.busy(func() {
		if s.computer == nil || s.computer.run.ID != run.ID {
			s.computer, err = NewComputer(run, s.cpu)
		} else {
			s.computer.run.Peers = run.Peers // which is no part of a run's identity
		}
		if err == nil {
			s.weights, s.sum = pages.Make[float32](run.Room()), run.NewSum()
		}
		if err == nil && run.Peers {
			s.peer, err = s.newPeer(run)
		}
	})
	if err != nil {
		return err
	} else if s.peer != nil {
		ready.PeerAddress = s.peer.address
	}
	s.parts = wire.Assembly{Vector: spool.Bytes(s.weights)}
	s.send(&pb.TrainRequest{Event: &pb.TrainRequest_Ready{Ready: ready}})
	return nil
}

// perform answers a task, but only starts one that has a group, since the coordinator may abort that.
func (s *session) perform(ctx context.Context, task *pb.Task) (err error) {
	s.working.Lock()
	done := s.working.Unlock
	defer func() { done() }()
	if s.sum == nil {
		return errors.New("the coordinator sent a task before the run")
	}
	if s.busy(func() { err = s.commit(task.GetCommit()) }); err != nil {
		return err
	} else if task.GetKind() == wire.Recall && s.peer != nil {
		return s.recall()
	}
	round, used, err := s.computer.run.Round(task, s.weights)
	if err != nil {
		return err
	} else if task.GetGroup() != nil {
		if err = s.adopt(round, task.GetGroup()); err == nil {
			s.startTogether(ctx, task, done)
			done = func() {}
		}
		return err
	}
	if s.parts.Started() {
		err = s.parts.Finish(4 * used)
	}
	if err == nil {
		err = s.computer.Gather(ctx, round, wire.Convert[int](task.GetShards()), s.fetcher(s.computer.run))
	}
	if err != nil {
		return err
	}
	sent := 0
	result := s.timed(task, func() {
		s.computer.Compute(ctx, s.sum, round, func(values []int32) {
			sent += len(values)
			_ = wire.Send(s, spool.Bytes(values), nil) // SendMsg has no error
		})
	})
	err = s.answer(s.sum.Values[sent:], result)
	runtime.Gosched() // gRPC's writer goes first
	s.computer.Anticipate(round)
	return err
}

// timed computes a task, and starts its result.
func (s *session) timed(task *pb.Task, compute func()) *pb.Result {
	start := time.Now()
	s.busy(compute)
	took := time.Since(start)
	s.activity.Computed(len(task.GetShards()), took)
	return &pb.Result{Peaks: s.sum.Peaks, ComputeNanoseconds: uint64(took)}
}

func (s *session) answer(values []int32, result *pb.Result) error {
	return wire.Send(s, spool.Bytes(values), &pb.TrainRequest{Event: &pb.TrainRequest_Result{Result: result}})
}

// alive notes progress that only a living coordinator allows.
func (s *session) alive() {
	if quiet := s.quiet.Load(); quiet > 0 {
		s.quiet.CompareAndSwap(quiet, 0)
	}
}
