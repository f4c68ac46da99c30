package group

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A service is the gRPC side of a cluster. It turns each worker's stream into events.
type service struct {
	pb.UnimplementedCoordinatorServiceServer
	server *grpc.Server
	health *health.Server // the server as a whole serves from the start, and the service once it has a job
	Log    phrase.Logger
	lastID atomic.Int64
	events chan event

	calls      sync.Map // by ticket, those that a worker has yet to open
	lastTicket atomic.Uint64
	rowsSent   atomic.Int64 // when a call of Rows last ended, in Unix nanoseconds
	rowsOpen   atomic.Int64

	precision nn.Precision // known before the job is

	offered chan struct{} // closed once these are set
	run     *pb.Run
	shards  []*nn.Examples

	// Open ends when the cluster closes, once end is set.
	Open context.Context
	shut context.CancelFunc
	end  *pb.End
}

// An event is a worker's departure, or else its readiness.
type event struct {
	worker    *Worker
	departure string // completes "Worker N ..."
	failed    bool   // the departure is for an error of the worker's own
}

func serve(t token.Token, listener net.Listener, precision nn.Precision, log phrase.Logger) *service {
	s := &service{server: transport.NewServer(t.CoordinatorTLS()), health: health.NewServer(), precision: precision, Log: log, events: make(chan event), offered: make(chan struct{})}
	s.Open, s.shut = context.WithCancel(context.Background())
	pb.RegisterCoordinatorServiceServer(s.server, s)
	healthpb.RegisterHealthServer(s.server, s.health)
	s.health.SetServingStatus(pb.CoordinatorService_ServiceDesc.ServiceName, healthpb.HealthCheckResponse_NOT_SERVING)
	go func() {
		if err := s.server.Serve(listener); err != nil && !closed(s.Open.Done()) {
			log.Printf("No more workers can join: %v.", err)
		}
	}()
	return s
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Offer gives the job to the workers that are waiting and those yet to come.
func (s *service) Offer(run *pb.Run, shards []*nn.Examples) {
	s.run, s.shards = run, shards
	close(s.offered)
	s.health.SetServingStatus(pb.CoordinatorService_ServiceDesc.ServiceName, healthpb.HealthCheckResponse_SERVING)
}

// farewell is how long workers get to hear that the run has ended. A frozen one must not hold up the exit.
const farewell = time.Second

// stop closes the port.
func (s *service) stop() {
	if s.end == nil {
		s.server.Stop()
		return
	}
	defer time.AfterFunc(farewell, s.server.Stop).Stop()
	s.server.GracefulStop()
}

func (s *service) post(e event) {
	select {
	case s.events <- e:
	case <-s.Open.Done():
	}
}

// SentRows reports whether rows have been on their way to any worker since a time. They slow the links, and the steps that wait for them.
func (s *service) SentRows(since time.Time) bool {
	return s.rowsOpen.Load() > 0 || s.rowsSent.Load() > since.UnixNano()
}

// Rows sends a shard, or some of its rows.
func (s *service) Rows(request *pb.RowsRequest, stream pb.CoordinatorService_RowsServer) error {
	if !closed(s.offered) || request.GetRunId() != s.run.GetId() || request.GetShard() >= uint32(len(s.shards)) || len(request.GetRows()) > transport.MaxRowsAsked {
		return status.Error(codes.NotFound, "no such shard in this run")
	}
	s.rowsOpen.Add(1)
	defer func() {
		s.rowsSent.Store(time.Now().UnixNano())
		s.rowsOpen.Add(-1)
	}()
	shard := s.shards[request.GetShard()]
	cells := shard.Cells
	if rows := request.GetRows(); len(rows) > 0 {
		cells = make([]float32, 0, len(rows)*shard.Width())
		for _, row := range rows {
			if row >= uint32(shard.Len()) {
				return status.Error(codes.NotFound, "no such row in this shard")
			}
			cells = append(cells, shard.Row(int(row))...)
		}
	}
	return transport.Send(stream, spool.Bytes(cells), &pb.RowsResponse{})
}
