// Package exchange has the ways in which a fit's steps are computed. Each has its coordinator's side and its workers' in one file.
// These are the [fit.Exchange] values, by which gradients become an update of the weights:
//
//   - average.go: the coordinator averages the gradients at every step, and updates the weights.
//   - allreduce.go: the workers do both, with package allreduce. The model has the same bytes.
//   - localsgd.go: replicas take many steps alone, and the coordinator averages their weights.
//
// A [FitTask] trains one fit through one of those, in this process or on a group, or has a worker train it whole, in whole.go.
// In predict.go, workers help to score the finished model.
package exchange

import (
	"context"
	"errors"
	"slices"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// Shared is an exchange whose workers split each batch.
type Shared struct {
	fit.Exchange
	*group.Group
	timings *timings
}

// NewShared returns the exchange over some workers, or over all that there ever are if they are nil. Any update of the weights here is on cpu.
func NewShared(job *Job, cpu *nn.CPU, c *group.Cluster, workers []*group.Worker, allReduce bool) Shared {
	r, ensemble := newRemote(job, cpu, c, workers), nn.NewEnsemble(job.Members, cpu)
	if allReduce {
		return Shared{newAllReduce(job, ensemble, r), r.Group, &r.timings}
	}
	return Shared{job.exchange(ensemble, r), r.Group, &r.timings}
}

// Timings says where the steps' time went, or is empty if there were none.
func (s Shared) Timings() string { return s.timings.String() }

// exchange returns the one that updates the weights here.
func (j *Job) exchange(ensemble *nn.Ensemble, w workers) fit.Exchange {
	a := newAveraging(j, ensemble, w)
	if j.LocalSGD != nil {
		return &localSGD{a, localSteps{replicas: j.LocalSGD.Replicas, stride: j.LocalSGD.Stride}, j.LocalSGD.Outer}
	}
	return a
}

// workers are those who compute for an exchange: the threads of this process, or a group of other processes.
type workers interface {
	// sum returns the total of a task over all shards, which is valid until the next call, and counts the workers that shared it.
	sum(ctx context.Context, task sumTask) (*nn.Sum, int, error)

	Logits(ctx context.Context, members []int, weights [][]float32) ([][]float32, error)
}

// A sumTask is one whose answers are integers, so that they add up to the same total in any order.
type sumTask interface {
	// start returns the members, and the step and weights that they start from.
	start() *gradient

	// cost returns its steps, and its size over an ordinary task's.
	cost() (steps int, size float64)

	message() *pb.Task
	load(ctx context.Context, c *computer, shards []int, fetch Fetch) error

	// compute sets sum to the answer for the loaded rows, which is of no use if ctx has ended. It may
	// give early, unless that is nil, those of the first values that are final long before the rest.
	compute(ctx context.Context, c *computer, sum *nn.Sum, early func(values []int32))
}

var errTask = errors.New("the coordinator sent a task that does not fit the run")

// Perform answers a task of the coordinator's, and calls done once it has, which may be after Perform has returned.
func (w *Worker) Perform(ctx context.Context, task *pb.Task, done func()) error {
	if err := w.commit(task.GetCommit()); err != nil {
		done()
		return err
	} else if task.GetAllReduce() != nil {
		return w.startAllReduce(ctx, task, done)
	}
	defer done()
	switch task.GetKind().(type) {
	case *pb.Task_Gradient:
		return w.answerGradient(ctx, task)
	case *pb.Task_LocalSteps:
		return w.answerLocalSteps(ctx, task)
	case *pb.Task_Logits:
		return w.answerLogits(ctx, task)
	case *pb.Task_FetchState:
		return w.answerFetchState(task)
	}
	return errTask
}

// Answer serves a call of the coordinator's, beside any others, until the coordinator ends it. Once leave ends, it hands back any fit.
func (w *Worker) Answer(ctx, leave context.Context, stream transport.Stream) error {
	var filler []byte
	var predictor *nn.Predictor
	m := new(pb.CallResponse)
	in := transport.Incoming{Message: m, Place: func(length int) ([]byte, error) {
		filler = slices.Grow(filler[:0], length)[:length]
		return filler, nil
	}}
	for {
		err := stream.RecvMsg(in)
		if err != nil {
			return err
		}
		switch event := m.GetEvent().(type) {
		case *pb.CallResponse_Fit:
			w.link.Hold(func() { err = w.answerFit(ctx, leave, stream, event.Fit) })
			return err
		case *pb.CallResponse_Probe:
			err = stream.SendMsg(&pb.CallRequest{})
		case *pb.CallResponse_FetchShards:
			err = w.answerFetchShards(ctx, stream)
		case *pb.CallResponse_Predict:
			err = w.answerPredict(stream, event.Predict, &predictor)
		}
		if err != nil {
			return err
		}
	}
}
