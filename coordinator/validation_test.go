package coordinator

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
	"github.com/lockstep-train/lockstep/worker"
)

// An ambushedCrew has a worker join before each validation, take a share of it, and vanish.
type ambushedCrew struct {
	*cluster
	client pb.CoordinatorServiceClient
	lost   chan wire.Kind // what each was asked
}

func (c *ambushedCrew) sum(ctx context.Context, round *wire.Round, staffed func(int)) (*nn.Sum, error) {
	if round.Kind == wire.Validate {
		go c.vanish(ctx)
		for before := c.schedule.Present(); c.schedule.Present() == before; {
			if err := c.await(ctx); err != nil {
				return nil, err
			}
		}
	}
	return c.cluster.sum(ctx, round, staffed)
}

func (c *ambushedCrew) vanish(ctx context.Context) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	stream, err := c.client.Train(ctx)
	if err == nil {
		err = stream.Send(hello(wire.ProtocolVersion))
	}
	for m := new(pb.TrainResponse); err == nil; {
		if m, err = stream.Recv(); m.GetRun() != nil {
			err = stream.Send(&pb.TrainRequest{Event: &pb.TrainRequest_Ready{Ready: &pb.Ready{}}})
		} else if m.GetTask() != nil {
			c.lost <- m.GetTask().GetKind()
			return
		}
	}
}

func TestLosingAWorkerInEveryValidationChangesNothing(t *testing.T) {
	o, j, cpu := prepared(t, "--hidden", "8", "--epochs", "4", "--workers", "1", "--threads", "1")
	want := start(t, o, j, cpu, &local{cpu: cpu, log: quiet})()

	c, honest := openCluster(t, cpu)
	conn, err := wire.Dial(honest.Token.WorkerTLS(), fmt.Sprint("127.0.0.1:", honest.Join.Port+1))
	check(t, err)
	defer func() { _ = conn.Close() }()
	crew := &ambushedCrew{c, pb.NewCoordinatorServiceClient(conn), make(chan wire.Kind, 100)}
	model := start(t, o, j, cpu, crew)
	check(t, worker.Run(t.Context(), honest, quiet))
	if !bytes.Equal(model(), want) || len(crew.lost) < 3 {
		t.Errorf("the model differs, after %d workers were lost", len(crew.lost))
	}
	for range len(crew.lost) {
		if kind := <-crew.lost; kind != wire.Validate {
			t.Errorf("a worker was lost in a round of %v", kind)
		}
	}
}
