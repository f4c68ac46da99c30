package coordinator

import (
	"context"
	"fmt"
	"reflect"
	"testing"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
	"github.com/lockstep-train/lockstep/worker"
)

// An ambushed exchange has a worker join before each validation, take a share of it, and vanish.
type ambushed struct {
	fit.Exchange
	cluster *group.Cluster
	client  pb.CoordinatorServiceClient
	lost    chan *pb.Task // what each was asked
}

func (a *ambushed) Logits(ctx context.Context, members []int, weights [][]float32) ([][]float32, error) {
	go a.vanish(ctx)
	if _, err := a.cluster.Wait(ctx, 2); err != nil {
		return nil, err
	}
	return a.Exchange.Logits(ctx, members, weights)
}

func (a *ambushed) vanish(ctx context.Context) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	stream, err := a.client.Train(ctx)
	if err == nil {
		err = stream.Send(hello(transport.ProtocolVersion))
	}
	for m := new(pb.TrainResponse); err == nil; {
		if m, err = stream.Recv(); m.GetRun() != nil {
			err = stream.Send(&pb.TrainRequest{Event: &pb.TrainRequest_Ready{Ready: &pb.Ready{}}})
		} else if m.GetTask() != nil {
			a.lost <- m.GetTask()
			return
		}
	}
}

func TestLosingAWorkerInEveryValidationChangesNothing(t *testing.T) {
	o := Options{Threads: 1, Exchange: "coordinator", Params: map[string]any{"hidden": 8, "epochs": 4}}
	want := trainedAlone(t, o)

	log, joiner := withWorker(t, &o)
	r, _ := prepared(t, o, log)
	honest := joiner()
	conn, err := transport.Dial(honest.Token.WorkerTLS(), fmt.Sprint("127.0.0.1:", honest.Join.Port+1))
	check(t, err)
	defer func() { _ = conn.Close() }()
	a := &ambushed{exchange.NewShared(&r.job.Job, r.cpu, r.cluster, nil, false), r.cluster, pb.NewCoordinatorServiceClient(conn), make(chan *pb.Task, 100)}
	networks := r.trainInBackground(t, sideBySide{a, &r.job.Job})
	check(t, worker.Run(t.Context(), honest, nil))
	if !reflect.DeepEqual(networks(), want) || len(a.lost) < 3 {
		t.Errorf("the networks differ, after %d workers were lost", len(a.lost))
	}
	for range len(a.lost) {
		if task := <-a.lost; task.GetLogits() == nil {
			t.Errorf("a worker was lost in the task %v", task)
		}
	}
}
