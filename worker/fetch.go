package worker

import (
	"context"
	"errors"
	"io"

	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// fetcher gets a run's rows from the session's coordinator.
func (s *session) fetcher(run *wire.Run) Fetch {
	return func(ctx context.Context, shard int, rows []int32) (*nn.Examples, error) {
		stream, err := s.client.Rows(ctx, &pb.RowsRequest{RunId: run.ID, Shard: uint32(shard), Rows: wire.Convert[uint32](rows)})
		if err != nil {
			return nil, err
		}
		count := len(rows)
		if rows == nil {
			count = run.Plan.Len(shard)
		}
		examples := &nn.Examples{Layout: run.Layout}
		examples.Cells = make([]float32, count*examples.Width())
		cells := wire.Assembly{Vector: wire.Bytes(examples.Cells)}
		for in := (wire.Incoming{Message: new(pb.RowsResponse), Place: cells.Place}); err == nil; s.alive() {
			err = stream.RecvMsg(in)
		}
		if !errors.Is(err, io.EOF) {
			return nil, err
		}
		return examples, errors.Join(cells.Finish(), examples.Check(run.Network))
	}
}
