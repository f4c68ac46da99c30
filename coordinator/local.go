package coordinator

import (
	"cmp"
	"context"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/watch"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
	"github.com/lockstep-train/lockstep/worker"
)

// local is a crew of one worker, in this process, that holds every shard from the start.
type local struct {
	cpu      *nn.CPU
	log      *console.Console
	computer *worker.Computer
	shards   []int
	total    *nn.Sum
	board    *watch.Board // nil if nobody watches
}

func (l *local) showOn(board *watch.Board) { l.board = board }

func (l *local) gather(_ context.Context, j *job, _ int) (err error) {
	if l.computer, err = worker.NewComputer(j.Run, l.cpu); err != nil {
		return err
	}
	for shard, examples := range j.shards {
		l.computer.Hold(shard, examples)
		l.shards = append(l.shards, shard)
	}
	l.total = j.NewSum()
	if l.board != nil {
		l.board.Staff(watch.Worker{ID: watch.InProcess, Name: "this process", State: watch.Working, Shards: len(l.shards)})
	}
	l.log.Printf("Computing in this process, with %s on %s kernels.", console.Count(l.cpu.Threads(), "thread"), l.cpu.Kernels())
	return nil
}

func (l *local) sum(ctx context.Context, round *wire.Round, staffed func(int)) (*nn.Sum, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	staffed(1)
	err := l.computer.Gather(ctx, round, l.shards, nil)
	l.computer.Compute(ctx, l.total, round, nil)
	return l.total, cmp.Or(err, context.Cause(ctx))
}

func (*local) settle(context.Context) error { return nil }

func (*local) close(error) {}
