package exchange

import (
	"context"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// Predictors are a cluster's workers, as they help to score a finished model.
type Predictors struct {
	// Idle gives a function for each request that a worker is ready for, which may be called once. It is
	// [nn.Predictor.Predict], but returns nil if the worker fails or is slow, and the caller must then predict for itself.
	Idle chan func(*nn.Examples) []float32

	// Most is the requests that can be under way at once.
	Most int

	members []uint32
	weights [][]float32
	outputs int
}

const (
	// startAfter spares a short scoring the cost of sending the model.
	startAfter = 50 * time.Millisecond

	// predictWithin is how long a worker gets for the model, and then for each request.
	predictWithin = 2 * time.Second

	// mostPredicted bounds the cells and outputs of one request.
	mostPredicted = 1 << 24
)

// StartPredictors sends the workers some of a job's networks, one worker after another so that the first can soon begin. They serve until the cluster closes.
func StartPredictors(c *group.Cluster, job *Job, networks []nn.Trained) *Predictors {
	p := &Predictors{Idle: make(chan func(*nn.Examples) []float32), outputs: networks[0].Outputs()}
	for _, n := range networks {
		member := slices.IndexFunc(job.Members, func(m nn.Member) bool { return m.Network == n.Network })
		p.members, p.weights = append(p.members, uint32(member)), append(p.weights, n.Weights)
	}
	ctx := c.Open
	workers, _ := c.Present()
	for _, w := range workers {
		p.Most += w.Threads + 1 // one is on its way while the others are computed
	}
	time.AfterFunc(startAfter, func() {
		for i := 0; i < len(workers) && ctx.Err() == nil; i++ {
			w, first := workers[i], &pb.Predict{Members: p.members}
			if within(ctx, func(ctx context.Context, _ *time.Timer) error {
				return w.Call(ctx, func(stream transport.Stream) error { return ask(stream, first, p.weights, nil) })
			}) != nil {
				continue
			}
			for range w.Threads + 1 {
				go p.serve(ctx, w)
			}
		}
	})
	return p
}

// within calls f with a context that ends when a timer does, which has been started.
func within(ctx context.Context, f func(context.Context, *time.Timer) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(predictWithin, cancel)
	defer timer.Stop()
	return f(ctx, timer)
}

// ask sends a request with its vectors, and receives the answer's.
func ask(stream transport.Stream, m *pb.Predict, vectors [][]float32, answer []float32) error {
	if err := sendVectors(stream, &pb.CallResponse{Event: &pb.CallResponse_Predict{Predict: m}}, vectors); err != nil {
		return err
	} else if answer == nil {
		return stream.RecvMsg(new(pb.CallRequest))
	}
	return transport.Receive(stream, new(pb.CallRequest), spool.Bytes(answer))
}

// serve offers one request at a time on a worker, until one fails.
func (p *Predictors) serve(ctx context.Context, w *group.Worker) {
	_ = within(ctx, func(ctx context.Context, timer *time.Timer) error { // whoever asked has predicted for itself
		return w.Call(ctx, func(stream transport.Stream) (err error) {
			done := make(chan error, 1)
			predict := func(e *nn.Examples) []float32 {
				timer.Reset(predictWithin)
				outputs := make([]float32, e.Len()*p.outputs)
				// gRPC may still read the cells of a request that has been given up.
				err := ask(stream, &pb.Predict{Rows: uint32(e.Len()), Weighted: e.Weighted}, [][]float32{slices.Clone(e.Cells)}, outputs)
				if done <- err; err != nil {
					return nil
				}
				return outputs
			}
			for err == nil {
				timer.Stop()
				select {
				case <-ctx.Done():
					return ctx.Err()
				case p.Idle <- predict:
				}
				select {
				case <-ctx.Done():
					return ctx.Err()
				case err = <-done:
				}
			}
			return err
		})
	})
}

// answerPredict is the worker's side. It takes the networks, or predicts with those that it has taken, which it then keeps a predictor for.
func (w *Worker) answerPredict(stream transport.Stream, m *pb.Predict, predictor **nn.Predictor) error {
	if len(m.GetMembers()) > 0 {
		return w.takeNetworks(stream, m.GetMembers())
	}
	networks, examples := w.networks.Load(), &nn.Examples{Layout: w.job.Layout}
	examples.Weighted = m.GetWeighted()
	rows, first := int(m.GetRows()), w.job.Members[0].Network
	if networks == nil || rows == 0 || rows*(examples.Width()+first.Outputs()) > mostPredicted {
		return errTask
	}
	examples.Cells = make([]float32, rows*examples.Width())
	if err := transport.Receive(stream, new(pb.CallResponse), spool.Bytes(examples.Cells)); err != nil {
		return err
	}
	for row := range rows {
		examples.Row(row)[examples.Width()-1] = 0 // it has no target
	}
	if err := examples.Check(first); err != nil {
		return err
	} else if *predictor == nil {
		cpu, _ := nn.NewCPU(1, w.kernels) // the set is known to run, and one thread starts no goroutine
		*predictor = nn.NewPredictor(cpu, *networks...)
	}
	return transport.Send(stream, spool.Bytes((*predictor).Predict(examples)), nil)
}

func (w *Worker) takeNetworks(stream transport.Stream, members []uint32) error {
	if !w.job.has(members) {
		return errTask
	}
	var networks []nn.Trained
	for _, m := range members {
		n := nn.Trained{Network: w.job.Members[m].Network, Weights: nn.NewVector[float32](w.job.Members[m].Size())}
		if err := transport.Receive(stream, new(pb.CallResponse), spool.Bytes(n.Weights)); err != nil {
			return err
		}
		networks = append(networks, n)
	}
	w.networks.Store(&networks)
	return stream.SendMsg(&pb.CallRequest{})
}
