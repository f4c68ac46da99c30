// Package exchange has the ways in which workers' gradients become an update of the weights. Each is a
// [fit.Exchange], with its coordinator's side and its workers' in one file:
//
//   - average.go: the coordinator averages the gradients at every step, and updates the weights.
//   - allreduce.go: the workers do both, with package allreduce. The model has the same bytes.
//   - localsgd.go: replicas take many steps alone, and the coordinator averages their weights.
//
// A new exchange needs such a file, a case in each of the two switches here, and any new task in cluster.proto.
package exchange

import (
	"context"
	"errors"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// Names are the values of --exchange. The first is the default.
var Names = []string{"coordinator", "peers"}

// An Exchange is a [fit.Exchange] that can also tell where its time went.
type Exchange interface {
	fit.Exchange

	// Timings is empty unless the steps were taken on other processes.
	Timings() string
}

// New returns the exchange of a name for a job's shards, and completes the job. It computes in this process if g is nil.
func New(name string, settings *recipe.Settings, job *Job, shards []*nn.Examples, cpu *nn.CPU, g *group.Group) (Exchange, error) {
	ensemble, err := nn.NewEnsemble(job.Members, cpu)
	if err != nil {
		return nil, err
	}
	on := func(units, stride int) workers {
		if g == nil {
			return newInProcess(job, shards, ensemble)
		}
		return newRemote(job, shards, cpu, g, units, stride)
	}
	switch {
	case settings.SyncEvery > 1:
		if name == "peers" && g != nil {
			g.Log.Printf("--exchange peers has no effect with --sync-every, whose averagings go through the coordinator.")
		}
		return newLocalSGD(job, settings, ensemble, on), nil
	case name == "peers" && g != nil:
		return newAllReduce(job, ensemble, shards, cpu, g), nil
	}
	return newAveraging(job, ensemble, on(job.Plan.Shards, 1)), nil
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
		return w.answerFetchState()
	}
	return errTask
}
