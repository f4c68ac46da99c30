package exchange

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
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
	members []int
	states  []*nn.State // of those
	fetched []nn.State  // the step and scales that go with their vectors
	rates   []float64   // of the step in progress

	attempt   int             // the schedule's latest
	number    uint64          // by which the peers know that
	peers     []*group.Worker // of the latest attempt, by rank
	informed  []bool          // by rank: it has been sent their addresses
	commit    *pb.Commit      // of the latest step that they summed
	committed map[*group.Worker]bool
}

// attempts numbers the all-reduces of every group, since a worker takes them in order. It starts where no other coordinator's is likely to.
var attempts atomic.Uint64

func init() { attempts.Store(rand.Uint64() / 2) }

func newAllReduce(job *Job, ensemble *nn.Ensemble, r *remote) *allReduce {
	x := &allReduce{averaging: newAveraging(job, ensemble, r), remote: r, committed: map[*group.Worker]bool{}}
	r.wrap = func(r group.Round) group.Round { return peerRound{x, r} }
	r.Schedule.AllowAllReduce()
	return x
}

func (x *allReduce) Begin(fits []*fit.Fit) {
	x.members, x.states = nil, nil
	for _, f := range fits {
		x.members, x.states = append(x.members, f.Member), append(x.states, f.State)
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
	total, workers, err := x.sum(ctx, &x.gradient)
	if err = x.rewindOn(err); err != nil {
		return nil, err
	} else if _, mode := x.remote.Schedule.Attempt(); mode != placement.AllReduce {
		return x.update(fits, total, workers), nil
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
		loss, applied, err := f.Advance(&x.parts[i], rows, blocks)
		x.outcomes[i] = fit.Outcome{Loss: loss, Workers: workers, Applied: applied, Diverged: err != nil}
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
		task := &pb.Task{Members: Convert[uint32](r.members), Kind: &pb.Task_FetchState{FetchState: &pb.FetchState{}}}
		request = group.Request{Task: task, Reply: spool.Bytes(w.Floats(r.job.stateSize(r.members)))}
	case placement.AllReduce:
		task := &pb.Task{Kind: &pb.Task_AllReduce{AllReduce: r.message(w, a)}}
		if request = r.remote.requestSum(w, a, task, r.gradient.members, lossSize); a.Lacks {
			request.Vectors, task.GetAllReduce().States = nn.Vectors(r.states), Convert[uint32](r.members)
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
	if attempt, _ := x.remote.Schedule.Attempt(); attempt != x.attempt {
		x.attempt, x.number = attempt, attempts.Add(1)
	}
	m := &pb.AllReduce{Gradient: x.gradient.encode(), Rates: x.rates, Attempt: x.number, Rank: uint32(slices.Index(x.peers, w))}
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
	transport.Scatter(nn.Vectors(r.states), w.Floats(r.job.stateSize(r.members)))
	r.mark()
}

// A peer is a worker's side of allReduce. It holds the states of the members that it has been sent, and changes them only when the coordinator commits a step.
type peer struct {
	*allreduce.Peers
	addresses []string          // of the latest attempt
	states    map[int]*nn.State // by member

	// These are of the latest task.
	gradient *gradient
	rates    []float64
	total    *nn.Sum
	summed   *allreduce.Sum // nil unless it succeeded
	abort    context.CancelFunc
}

// UsePeers readies the worker of a job that has Peers.
func (w *Worker) UsePeers(peers *allreduce.Peers) {
	w.peer = &peer{Peers: peers, total: w.job.newRoom(), abort: func() {}}
}

// held returns the states of some members, or nil if the worker lacks any.
func (p *peer) held(members []uint32) (states []*nn.State) {
	for _, m := range members {
		if p == nil || p.states[int(m)] == nil {
			return nil
		}
		states = append(states, p.states[int(m)])
	}
	return states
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

func (w *Worker) answerFetchState(task *pb.Task) error {
	states := w.peer.held(task.GetMembers())
	if states == nil {
		return errTask
	}
	for _, vector := range nn.Vectors(states) { // they change only at a commit, which follows the answer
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
		if err := w.takeStates(m.GetStates()); err != nil {
			return err
		}
	}
	states := p.held(task.GetMembers())
	if states == nil {
		return errTurn
	}
	for i, s := range states {
		s.Step, s.Scales, g.states[i] = g.states[i].Step, g.states[i].Scales, s
	}
	if len(m.GetAddresses()) > 0 {
		p.addresses = m.GetAddresses()
	}
	if p.gradient, p.rates = g, m.GetRates(); int(m.GetRank()) >= len(p.addresses) {
		return errTurn
	}
	return nil
}

// takeStates replaces the peer's states with those of some members, which have just come.
func (w *Worker) takeStates(members []uint32) error {
	if !w.job.accepts(&pb.Task{Members: members}) {
		return errTask
	} else if err := w.Parts.Finish(4 * w.job.stateSize(Convert[int](members))); err != nil {
		return err
	}
	states := map[int]*nn.State{}
	for _, m := range Convert[int](members) {
		if member := w.job.Members[m]; w.peer.states[m] == nil {
			states[m] = member.NewState(nn.NewVector[float32](member.Size()), member.Rule)
		} else {
			states[m] = w.peer.states[m]
		}
	}
	w.peer.states = states
	transport.Scatter(nn.Vectors(w.peer.held(members)), w.received)
	return nil
}

// allReduce sends each part of the gradient to the peers as soon as backpropagation has finished it.
func (w *Worker) allReduce(ctx, attempt context.Context, task *pb.Task) (*pb.Result, error) {
	p, m := w.peer, task.GetAllReduce()
	if err := p.gradient.load(ctx, w.computer, Convert[int](task.GetShards()), w.link.Fetch); err != nil {
		return nil, fmt.Errorf("cannot get its rows: %w", err)
	}
	w.job.divide(nil, p.total, p.gradient.members, (*nn.Network).SumSize)
	sum := p.Begin(attempt, allreduce.Group{Attempt: m.GetAttempt(), Addresses: p.addresses, Rank: int(m.GetRank())}, w.sum.Values, p.total.Values)
	result := w.timed(task, func() { p.gradient.stream(w.computer, w.sum, sum.Ready) })
	err := sum.Wait()
	if err == nil {
		p.summed = sum
	}
	return result, err
}
