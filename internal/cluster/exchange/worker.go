package exchange

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Link is a worker's connection to its coordinator.
type Link interface {
	transport.Sender
	Fetch(ctx context.Context, shard int, rows []int32) (*nn.Examples, error)

	// Busy runs work that keeps the worker from listening, so that the coordinator is not taken for silent meanwhile.
	Busy(work func())

	// Hold runs work that the worker must not leave in the middle of, unless it is already leaving.
	Hold(work func())

	// Computed notes some steps or validations over so many shards, for the worker's metrics.
	Computed(tasks, shards int, took time.Duration)
}

// A Worker answers the tasks that come over one connection.
type Worker struct {
	*computer
	link    Link
	threads int
	kernels string

	networks   atomic.Pointer[[]nn.Trained] // of the finished model, once they have come
	validation struct {
		sync.Mutex
		rows *ensemble.Rows // nil until a fit needs them
	}

	Parts    transport.Assembly // of the vector that comes with a task
	received []float32          // where they go
	sum      *nn.Sum
	peer     *peer // nil unless the job has peers
}

// NewWorker returns a worker for a job, whose precision the CPU must have.
func NewWorker(job *Job, shards *Shards, cpu *nn.CPU, link Link) *Worker {
	w := &Worker{
		computer: newComputer(job, shards, cpu), link: link, threads: cpu.Threads(), kernels: cpu.Kernels(),
		received: nn.NewVector[float32](job.room()), sum: job.newRoom(),
	}
	w.Parts.Vector = spool.Bytes(w.received)
	return w
}

// weights returns those of some members, which came with their task, or else with an earlier one of the same attempt.
func (w *Worker) weights(members []int) (weights [][]float32, err error) {
	used := 0
	for _, member := range members {
		size := w.job.Members[member].Size()
		weights, used = append(weights, w.received[used:][:size]), used+size
	}
	if w.Parts.Started() {
		err = w.Parts.Finish(4 * used)
	}
	return weights, err
}

func (w *Worker) answerSum(ctx context.Context, message *pb.Task, task sumTask) error {
	weights, err := w.weights(task.start().members)
	if err == nil {
		err = task.load(ctx, w.computer, Convert[int](message.GetShards()), w.link.Fetch)
	}
	if err != nil {
		return err
	}
	for i, state := range task.start().states {
		state.Weights = weights[i]
	}
	sent := 0
	result := w.timed(message, func() {
		task.compute(ctx, w.computer, w.sum, func(values []int32) {
			sent += len(values)
			_ = transport.Send(w.link, spool.Bytes(values), nil) // answer returns any error
		})
	})
	result.Peaks = w.sum.Peaks
	return w.answer(spool.Bytes(w.sum.Values[sent:]), result)
}

// timed computes a task, and starts its result.
func (w *Worker) timed(task *pb.Task, compute func()) *pb.Result {
	start := time.Now()
	w.link.Busy(compute)
	took := time.Since(start)
	w.link.Computed(1, len(task.GetShards()), took)
	return &pb.Result{ComputeNanoseconds: uint64(took)}
}

func (w *Worker) answer(vector []byte, result *pb.Result) error {
	return transport.Send(w.link, vector, &pb.TrainRequest{Event: &pb.TrainRequest_Result{Result: result}})
}
