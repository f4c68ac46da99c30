package exchange

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/allreduce"
	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// allReduce is --exchange peers. The workers sum each gradient among themselves and return only its loss and peaks. The
// coordinator checks those, and commits the step with the next task, on which each worker updates its own copy of the state.
//
// So the fits here follow only the step and the scales, and their vectors stay as they were when last fetched from a worker.
// Whenever the schedule cannot have an all-reduce, the step is taken by averaging, with the same result.
type allReduce struct {
	*averaging
	remote  *remote
	first   uint64      // added to the numbers of attempts, so that no other coordinator's are the same
	states  []*nn.State // of every member
	fetched []nn.State  // the step and scales that go with their vectors
	rates   []float64   // of the step in progress

	peers     []*group.Worker // of the latest attempt, by rank
	informed  []bool          // by rank: it has been sent their addresses
	commit    *pb.Commit      // of the latest step that they summed
	committed map[*group.Worker]bool
}

func newAllReduce(job *Job, ensemble *nn.Ensemble, shards []*nn.Examples, cpu *nn.CPU, g *group.Group) *allReduce {
	job.Peers, job.Copies = true, job.Members[0].Rule.Vectors()+1 // the state and the total
	x := &allReduce{remote: newRemote(job, shards, cpu, g, job.Plan.Shards, 1), first: rand.Uint64() / 2, committed: map[*group.Worker]bool{}}
	x.averaging, x.remote.wrap = newAveraging(job, ensemble, x.remote), func(r group.Round) group.Round { return peerRound{x, r} }
	g.Schedule.AllowAllReduce()
	return x
}

func (x *allReduce) Begin(fits []*fit.Fit) {
	x.states = nil
	for _, f := range fits {
		x.states = append(x.states, f.State)
	}
	x.remote.Schedule.Forget()
}

func (x *allReduce) Step(ctx context.Context, fits []*fit.Fit) ([]fit.Outcome, error) {
	if !x.remote.Schedule.StateOnWorkers() {
		x.mark()
	}
	x.gradient.set(x.job, fits)
	x.rates = nil
	for _, f := range fits {
		x.rates = append(x.rates, f.Rate(f.Step, f.Steps))
	}
	total, err := x.sum(ctx, &x.gradient)
	if err = x.rewindOn(err); err != nil {
		return nil, err
	} else if _, mode := x.remote.Schedule.Attempt(); mode != placement.AllReduce {
		return x.update(fits, total), nil
	}
	x.commit = &pb.Commit{Peaks: slices.Clone(total.Peaks)}
	clear(x.committed)
	for _, w := range x.peers {
		x.committed[w] = false
	}
	x.remote.timings.allReduced++
	x.parts = x.job.divide(x.parts[:0], total, x.gradient.members, lossSize)
	rows, blocks := x.gradient.size()
	for i, f := range fits {
		x.outcomes[i] = outcome(f.Advance(&x.parts[i], rows, blocks))
	}
	return x.outcomes[:len(fits)], nil
}

func lossSize(*nn.Network) int { return nn.LossSize }

func (x *allReduce) Logits(ctx context.Context, members []int, weights [][]float32) ([][]float32, error) {
	logits, err := x.remote.Logits(ctx, members, weights) // the schedule fetches the state first, which fills in those weights
	return logits, x.rewindOn(err)
}

// fetchGrace is how long a coordinator that is stopping waits for the latest weights.
const fetchGrace = 5 * time.Second

func (x *allReduce) Sync(stop context.Context) error {
	if !x.remote.Schedule.StateOnWorkers() {
		return nil
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	defer context.AfterFunc(stop, func() { time.AfterFunc(fetchGrace, cancel) })()
	err := x.remote.Run(ctx, 0, placement.Sync, peerRound{allReduce: x})
	if err != nil {
		x.remote.Schedule.GiveUp()
	}
	if x.remote.Schedule.Lost() {
		x.rewind()
	}
	if ctx.Err() != nil {
		return context.Cause(stop)
	}
	return err
}

func (x *allReduce) mark() {
	x.fetched = x.fetched[:0]
	for _, s := range x.states {
		x.fetched = append(x.fetched, nn.State{Step: s.Step, Scales: slices.Clone(s.Scales)})
	}
}

// rewindOn follows a round, and returns fit.ErrRewound if that ended because the present state has gone with its workers.
func (x *allReduce) rewindOn(err error) error {
	if err != nil || !x.remote.Schedule.Lost() {
		return err
	}
	x.rewind()
	return fit.ErrRewound
}

func (x *allReduce) rewind() {
	lost := 0
	for i, s := range x.states {
		lost, s.Step = max(lost, s.Step-x.fetched[i].Step), x.fetched[i].Step
		copy(s.Scales, x.fetched[i].Scales)
	}
	x.remote.Log.Printf("No worker that has the latest weights answers, so the last %d steps will be taken again.", lost)
}

// A peerRound adds all-reduce, fetches and commits to a round through the coordinator.
type peerRound struct {
	*allReduce
	central group.Round
}

func (r peerRound) Request(w *group.Worker, a placement.Assignment) (request group.Request) {
	switch a.Mode {
	case placement.FetchState:
		request = group.Request{Task: &pb.Task{Kind: &pb.Task_FetchState{FetchState: &pb.FetchState{}}}, Reply: spool.Bytes(w.Floats(r.job.stateSize()))}
	case placement.AllReduce:
		task := &pb.Task{Kind: &pb.Task_AllReduce{AllReduce: r.message(w, a)}}
		if request = r.remote.requestSum(w, a, task, r.gradient.members, lossSize); a.Lacks {
			request.Vectors = nn.Vectors(r.states)
		}
	default:
		request = r.central.Request(w, a)
	}
	if sent, due := r.committed[w]; due && !sent {
		request.Task.Commit, r.committed[w] = r.commit, true
	}
	return request
}

// message tells a worker its rank, and its peers' addresses only if they have changed.
func (x *allReduce) message(w *group.Worker, a placement.Assignment) *pb.AllReduce {
	if peers := x.remote.Workers(a.Peers); !slices.Equal(peers, x.peers) {
		x.peers, x.informed = peers, make([]bool, len(peers))
	}
	attempt, _ := x.remote.Schedule.Attempt()
	m := &pb.AllReduce{Gradient: x.gradient.encode(), Rates: x.rates, Attempt: x.first + uint64(attempt), Rank: uint32(slices.Index(x.peers, w))}
	for i := 0; i < len(x.peers) && !x.informed[m.Rank]; i++ {
		m.Addresses = append(m.Addresses, x.peers[i].PeerAddress)
	}
	x.informed[m.Rank] = true
	return m
}

func (r peerRound) Take(w *group.Worker, a placement.Assignment, result *pb.Result) {
	if a.Mode != placement.FetchState {
		r.central.Take(w, a, result)
		return
	}
	transport.Scatter(nn.Vectors(r.states), w.Floats(r.job.stateSize()))
	r.mark()
}

// A peer is a worker's side of allReduce. It holds every member's state, and changes that only when the coordinator commits a step.
type peer struct {
	*allreduce.Peers
	addresses []string // of the latest attempt
	states    []*nn.State

	// These are of the latest task.
	gradient *gradient
	rates    []float64
	total    *nn.Sum
	summed   *allreduce.Sum // nil unless it succeeded
	abort    context.CancelFunc
}

// UsePeers readies the worker of a job that has Peers.
func (w *Worker) UsePeers(peers *allreduce.Peers) {
	w.peer = &peer{Peers: peers, total: w.job.newSum(), abort: func() {}}
	for _, m := range w.job.Members {
		w.peer.states = append(w.peer.states, m.NewState(nn.NewVector[float32](m.Size()), m.Rule))
	}
}

// Abort gives up any all-reduce that is under way. Its task is answered all the same.
func (w *Worker) Abort() {
	if w.peer != nil {
		w.peer.abort()
	}
}

var errTurn = errors.New("the coordinator sent a task that does not follow from the last")

// commit applies the step that the last task summed, if the coordinator says that every peer has the total.
func (w *Worker) commit(c *pb.Commit) error {
	p := w.peer
	if c != nil && (p == nil || p.summed == nil || len(c.GetPeaks()) != len(p.total.Peaks)) {
		return errTurn
	} else if c != nil {
		p.summed.Delivered()
		copy(p.total.Peaks, c.GetPeaks())
		parts := w.job.divide(w.parts[:0], p.total, p.gradient.members, (*nn.Network).SumSize)
		rows, blocks := p.gradient.size()
		w.link.Busy(func() {
			w.ensemble.Each(p.gradient.members, func(i int, t *nn.Trainer) {
				_, _, _ = t.Optimizer().Apply(p.gradient.states[i], &parts[i], rows, blocks, p.rates[i]) // the coordinator has the same outcome
			})
		})
	}
	if p != nil {
		p.summed = nil
	}
	return nil
}

func (w *Worker) answerFetchState() error {
	if w.peer == nil {
		return errTask
	}
	for _, vector := range nn.Vectors(w.peer.states) { // they change only at a commit, which follows the answer
		_ = transport.Send(w.link, spool.Bytes(vector), nil) // answer returns any error
	}
	return w.answer(nil, &pb.Result{})
}

// startAllReduce answers in the background, since the coordinator may abort the task. The answer is
// the loss and peaks of this worker's own shards, and says so if there is no total.
func (w *Worker) startAllReduce(ctx context.Context, task *pb.Task, done func()) error {
	if err := w.adopt(task); err != nil {
		done()
		return err
	}
	attempt, abort := context.WithCancel(ctx)
	w.peer.abort = abort
	go func() {
		defer done()
		defer abort()
		parts := w.job.divide(nil, w.sum, w.peer.gradient.members, (*nn.Network).SumSize)
		result, err := w.allReduce(ctx, attempt, task)
		if err != nil {
			result = &pb.Result{Failure: err.Error()}
		}
		var losses []int32
		for _, part := range parts {
			losses = append(losses, part.Loss()...)
		}
		result.Peaks = w.sum.Peaks
		_ = w.answer(spool.Bytes(losses), result) // receiving gives the cause of a broken stream
	}()
	return nil
}

// adopt points a task at the states that the peer holds, which the task's vector replaces if it has one.
func (w *Worker) adopt(task *pb.Task) error {
	p, m := w.peer, task.GetAllReduce()
	g, err := w.job.decodeGradient(task, m.GetGradient())
	if err != nil || p == nil || len(m.GetRates()) != len(g.members) {
		return errTask
	}
	if w.Parts.Started() {
		if err := w.Parts.Finish(len(w.Parts.Vector)); err != nil {
			return err
		}
		transport.Scatter(nn.Vectors(p.states), w.received)
	}
	for i, member := range g.members {
		p.states[member].Step, p.states[member].Scales, g.states[i] = g.states[i].Step, g.states[i].Scales, p.states[member]
	}
	if len(m.GetAddresses()) > 0 {
		p.addresses = m.GetAddresses()
	}
	if p.gradient, p.rates = g, m.GetRates(); int(m.GetRank()) >= len(p.addresses) {
		return errTurn
	}
	return nil
}

// allReduce sends each part of the gradient to the peers as soon as backpropagation has finished it.
func (w *Worker) allReduce(ctx, attempt context.Context, task *pb.Task) (*pb.Result, error) {
	p, m := w.peer, task.GetAllReduce()
	if err := p.gradient.load(ctx, w.Computer, Convert[int](task.GetShards()), w.link.Fetch); err != nil {
		return nil, fmt.Errorf("cannot get its rows: %w", err)
	}
	w.job.divide(nil, p.total, p.gradient.members, (*nn.Network).SumSize)
	sum := p.Begin(attempt, allreduce.Group{Attempt: m.GetAttempt(), Addresses: p.addresses, Rank: int(m.GetRank())}, w.sum.Values, p.total.Values)
	result := w.timed(task, func() { p.gradient.stream(w.Computer, w.sum, sum.Ready) })
	err := sum.Wait()
	if err == nil {
		p.summed = sum
	}
	return result, err
}
