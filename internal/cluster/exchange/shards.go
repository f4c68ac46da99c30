package exchange

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Fetch gets some rows of a shard, or all of it if rows is nil.
type Fetch func(ctx context.Context, shard int, rows []int32) (*nn.Examples, error)

// Shards are those of a job's that a process holds, for any number of goroutines. They outlive a connection.
type Shards struct {
	job        *Job
	background chan struct{} // admits one download at a time, to leave the link to the steps

	mu   sync.Mutex
	held []*holding // by shard
}

type holding struct {
	examples    atomic.Pointer[nn.Examples] // nil until the whole shard has come
	fetching    sync.Mutex                  // so that it comes once
	downloading atomic.Bool                 // in the background
	used        time.Time                   // under the lock of Shards
}

const (
	// smallShard is the cells of a shard that comes whole about as quickly as one slice would.
	smallShard = 1 << 16

	// keepIdle is how long a shard that has moved elsewhere is kept, in case it moves back.
	keepIdle = time.Minute
)

// NewShards returns a job's shards, with none held. They are some earlier ones, which may be nil, if those had the same rows.
func NewShards(job *Job, earlier *Shards) *Shards {
	if earlier != nil && earlier.job.ID == job.ID {
		return earlier
	}
	return &Shards{job: job, held: make([]*holding, job.Plan.Shards), background: make(chan struct{}, 1)}
}

// use appends the holdings of some shards, and lets go of those that nobody has used for long.
func (s *Shards) use(holdings []*holding, shards []int) []*holding {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, shard := range shards {
		if s.held[shard] == nil {
			s.held[shard] = &holding{}
		}
		s.held[shard].used, holdings = now, append(holdings, s.held[shard])
	}
	for shard, h := range s.held {
		if h != nil && h.used != now && now.Sub(h.used) > keepIdle {
			s.held[shard] = nil
		}
	}
	return holdings
}

func (h *holding) download(ctx context.Context, shard int, fetch Fetch) (examples *nn.Examples, err error) {
	h.fetching.Lock()
	defer h.fetching.Unlock()
	if examples = h.examples.Load(); examples == nil {
		if examples, err = fetch(ctx, shard, nil); err == nil {
			h.examples.Store(examples)
		}
	}
	return examples, err
}

// fetch completes a slice of a shard that has not come. It waits only for the rows that the slice needs, and may get the rest in the background.
func (s *Shards) fetch(ctx context.Context, part *slice, fetch Fetch, rest bool) (err error) {
	shard, h := part.shard, part.holding
	length := s.job.Plan.Whole().Len(shard)
	if part.rows == nil || length*s.job.Layout.Width() <= smallShard || len(part.rows) > min(length/2, transport.MaxRowsAsked) {
		part.examples, err = h.download(ctx, shard, fetch)
		return err
	}

	part.examples, err = fetch(ctx, shard, part.rows)
	if rest && h.downloading.CompareAndSwap(false, true) {
		go func() {
			s.background <- struct{}{}
			_, _ = h.download(ctx, shard, fetch) // if it fails, the next step starts it again
			<-s.background
			h.downloading.Store(false)
		}()
	}
	part.rows = make([]int32, len(part.rows))
	for i := range part.rows {
		part.rows[i] = int32(i)
	}
	return err
}

// FetchShards has a worker get every shard, and returns once it has tried.
func FetchShards(ctx context.Context, w *group.Worker) error {
	return w.Call(ctx, func(stream transport.Stream) error {
		if err := stream.SendMsg(&pb.CallResponse{Event: &pb.CallResponse_FetchShards{FetchShards: &pb.FetchShards{}}}); err != nil {
			return err
		}
		return stream.RecvMsg(new(pb.CallRequest))
	})
}

func (w *Worker) answerFetchShards(ctx context.Context, stream transport.Sender) error {
	for shard := range w.job.Plan.Shards {
		if _, err := w.shards.use(nil, count(shard+1))[shard].download(ctx, shard, w.link.Fetch); err != nil { // so the first are still in use
			break // the link has warned of it
		}
	}
	return stream.SendMsg(&pb.CallRequest{})
}
