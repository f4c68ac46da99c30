package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// Fetch gets some rows of a shard from the session's coordinator, or all of it if rows is nil.
func (s *session) Fetch(ctx context.Context, shard int, rows []int32) (*nn.Examples, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.client.Rows(ctx, &pb.RowsRequest{RunId: s.job.ID, Shard: uint32(shard), Rows: exchange.Convert[uint32](rows)})
	if err != nil {
		return nil, err
	}
	examples := &nn.Examples{Layout: s.job.Layout}
	if rows != nil {
		examples.Cells = make([]float32, 0, len(rows)*examples.Width())
		err = s.receive(stream, len(rows)*examples.Width(), func(part []float32) error {
			examples.Cells = append(examples.Cells, part...)
			return nil
		})
	} else {
		err = s.receiveShard(stream, examples, s.job.Plan.Whole().Len(shard))
	}
	if err != nil {
		return nil, err
	}
	return examples, examples.Check(s.job.Members[0].Network) // DecodeJob has seen that they take the same cells
}

// receiveShard keeps a shard on disk if memory is short. Its room is freed once nothing refers to the examples.
func (s *session) receiveShard(stream grpc.ClientStream, examples *nn.Examples, rows int) error {
	cells, err := spool.New[float32](rows * examples.Width())
	runtime.AddCleanup(examples, func(cells *spool.Array[float32]) { _ = cells.Close() }, cells)
	if at := 0; err == nil {
		err = s.receive(stream, rows*examples.Width(), func(part []float32) error {
			at += len(part)
			return cells.WriteAt(part, at-len(part))
		})
	}
	if err == nil {
		examples.Cells, err = cells.Slice()
	}
	if err != nil {
		_ = cells.Close() // a full disk needs the room now
	}
	if _, remote := status.FromError(err); !remote {
		s.spoolFailed.Do(func() { s.warn(fmt.Errorf("cannot keep a shard: %w", err)) })
	}
	return err
}

// receive hands over a known number of cells, part by part.
func (s *session) receive(stream grpc.ClientStream, cells int, take func(part []float32) error) error {
	var part []float32
	in := transport.Incoming{Message: new(pb.RowsResponse), Place: func(length int) ([]byte, error) {
		if cells -= length / 4; cells < 0 || length%4 != 0 {
			return nil, transport.ErrLength
		}
		part = slices.Grow(part, length/4)[:length/4]
		return spool.Bytes(part), nil
	}}
	for ; ; part = part[:0] {
		switch err := stream.RecvMsg(in); {
		case errors.Is(err, io.EOF) && cells == 0:
			return nil
		case err != nil:
			return err
		}
		s.alive()
		if err := take(part); err != nil {
			return err
		}
	}
}
