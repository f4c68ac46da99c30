package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/cluster/allreduce"
	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/gossip"
	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/phrase"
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
	holding sync.RWMutex // likewise, held for reading by each whole fit
	quiet   atomic.Int32 // heartbeat intervals spent waiting on the coordinator; negative while computing
	served  bool

	spoolFailed sync.Once
	callFailed  atomic.Pointer[ownFailure]

	job   *exchange.Job    // nil until the run has come
	tasks *exchange.Worker // likewise
	peers *allreduce.Peers // nil unless the run has them
}

// patience is the heartbeats that a coordinator may miss: 2 s. Hanging up on one
// that is only slow costs a new connection and nothing else.
const patience = 20

var errSilent = errors.New("it has fallen silent")

// A runFailure is the coordinator's word that its run has ended badly.
type runFailure struct{ cause string }

func (f runFailure) Error() string { return "the run failed: " + phrase.Printable(f.cause) }

// serve returns no error if the run finished, and reports whether the coordinator answered at all.
func (w *worker) serve(stop context.Context, t token.Token, coordinator netip.AddrPort) (served bool, err error) {
	s := &session{worker: w, token: t, address: gossip.RPCAddress(coordinator)}
	conn, err := transport.Dial(t.WorkerTLS(), s.address.String())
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
	if own := s.callFailed.Load(); own != nil && err != nil {
		err = *own
	}
	w.activity.Leave()
	if s.rest(); s.peers != nil {
		s.peers.Close()
	}
	if _, own := errors.AsType[ownFailure](err); own {
		s.shards, s.tasks = nil, nil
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
	ticker := time.NewTicker(transport.Heartbeat)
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

// SendMsg is for transport.Send.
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
		ProtocolVersion: transport.ProtocolVersion, ArithmeticVersion: nn.ArithmeticVersion,
		Name: fmt.Sprintf("%s, process %d", host, os.Getpid()), Kernels: s.cpu.Kernels(), Threads: uint32(s.cpu.Threads()),
		Bf16: s.cpu.Check(nn.BF16) == nil,
	}}})
	go every(ctx, func() { s.send(&pb.TrainRequest{}) })
	defer context.AfterFunc(stop, func() {
		s.holding.Lock() // for good, so that no fit is taken up meanwhile
		s.working.Lock()
		defer s.working.Unlock()
		s.send(&pb.TrainRequest{Event: &pb.TrainRequest_Leaving{Leaving: &pb.Leaving{}}})
	})()

	m := new(pb.TrainResponse)
	for in := (transport.Incoming{Message: m, Place: s.place}); err == nil; {
		if err = s.stream.RecvMsg(in); err != nil {
			break
		}
		s.quiet.Store(0)
		if !s.served {
			s.served = true
			s.activity.Join()
			s.log.Printf("Joined the coordinator at %v, with %s on %s kernels.", s.address.Addr(), phrase.Count(s.cpu.Threads(), "thread"), s.cpu.Kernels())
		}
		switch event := m.GetEvent().(type) {
		case *pb.TrainResponse_Run:
			err = s.begin(event.Run)
		case *pb.TrainResponse_Abort:
			if s.tasks != nil {
				s.tasks.Abort()
			}
		case *pb.TrainResponse_Task:
			err = s.perform(ctx, event.Task)
		case *pb.TrainResponse_Ticket:
			err = s.answer(ctx, stop, event.Ticket)
		}
		if err != nil {
			err = s.fail(err, m)
		}
		if end := m.GetEnd(); end != nil {
			s.rest()
			s.shards, s.tasks = nil, nil
			if end.GetFailure() != "" {
				return runFailure{end.GetFailure()}
			}
			return nil
		}
	}
	return err
}

// Busy stops the count of the coordinator's silence while f keeps us from listening.
func (s *session) Busy(f func()) {
	s.quiet.Store(-1 << 31)
	f()
	s.quiet.Store(0)
}

// Computed is for [exchange.Link].
func (s *session) Computed(tasks, shards int, took time.Duration) {
	s.activity.Computed(tasks, shards, took)
}

func (s *session) place(length int) ([]byte, error) {
	if s.tasks == nil {
		return nil, transport.ErrLength
	}
	return s.tasks.Parts.Place(length)
}

// begin makes room for a run, and tells the coordinator that it has.
func (s *session) begin(m *pb.Run) error {
	job, err := exchange.DecodeJob(m)
	if err != nil {
		return err
	} else if s.tasks != nil {
		return errors.New("the coordinator sent a second run")
	} else if err := CheckMemory(job.WorkerBytes(s.cpu.Threads()), 0); err != nil {
		return fmt.Errorf("the run's networks need %w", err)
	}
	if err := s.cpu.Check(job.Members[0].Objective.Precision); err != nil {
		return err
	}
	ready := &pb.Ready{}
	s.job, s.shards = job, exchange.NewShards(job, s.shards)
	s.Busy(func() { s.tasks = exchange.NewWorker(job, s.shards, s.cpu, s) })
	if job.Peers {
		if ready.PeerAddress, err = s.listenForPeers(); err == nil {
			s.Busy(func() { s.tasks.UsePeers(s.peers) })
		} else if job.NeedsPeers {
			return err
		} else {
			s.warn(err)
		}
	}
	s.send(&pb.TrainRequest{Event: &pb.TrainRequest_Ready{Ready: ready}})
	return nil
}

// listenForPeers takes the port after the gossip port if that was chosen, and else a free one. It returns the address to tell the others.
func (s *session) listenForPeers() (string, error) {
	bind, public := s.bind, s.public
	if bind.Port() != 0 {
		bind = gossip.RPCAddress(bind)
	}
	listener, err := net.Listen("tcp", bind.String())
	if err != nil {
		return "", fmt.Errorf("all-reduce needs the port after that of --listen: %w", err)
	}
	if s.peers = allreduce.Serve(s.token, listener); public.Port() != 0 {
		return gossip.RPCAddress(public).String(), nil
	}
	return netip.AddrPortFrom(public.Addr(), uint16(listener.Addr().(*net.TCPAddr).Port)).String(), nil
}

func (s *session) perform(ctx context.Context, task *pb.Task) error {
	if s.tasks == nil {
		return errors.New("the coordinator sent a task before the run")
	}
	s.working.Lock()
	return s.tasks.Perform(ctx, task, s.working.Unlock)
}

// rest ends any task that is under way.
func (s *session) rest() {
	if s.tasks != nil {
		s.tasks.Abort()
		s.working.Lock()
		defer s.working.Unlock()
	}
}

// alive notes progress that only a living coordinator allows.
func (s *session) alive() {
	if quiet := s.quiet.Load(); quiet > 0 {
		s.quiet.CompareAndSwap(quiet, 0)
	}
}
