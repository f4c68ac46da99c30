// Package group is the coordinator's side of a cluster: it admits workers, follows who is present, and has them answer rounds.
// It does not know what a round computes.
package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/gossip"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/cluster/spawn"
	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Group is a coordinator's workers. It feeds their events to the schedule and carries out its assignments, all on its caller's goroutine.
type Group struct {
	*service
	Schedule *placement.Schedule // nil until Assign
	Counted  func(workers int)   // is told of each change in their number; it may be nil

	node    *gossip.Node
	spawned *spawn.Group // nil without --spawn
	private bool         // only the spawned workers can join
	board   *progress.Board

	work      Work
	round     Round // the one in progress
	workers   map[placement.ID]*Worker
	present   int       // as last announced
	epoch     time.Time // the schedule's times count from here
	ticker    *time.Ticker
	snapshots snapshots
	stall     stall
	failed    map[string]bool // the names of workers that have failed
}

// Work is what a group shares out.
type Work struct {
	Run      func() *pb.Run // is called by Offer
	Shards   []*nn.Examples
	Units    int  // in which the shards are assigned
	Rows     int  // of an ordinary round, over all units
	Replicas bool // the units are replicas, and not single shards
}

// A Round is one question that every unit answers once.
type Round interface {
	// Request spells an assignment out.
	Request(w *Worker, a placement.Assignment) Request

	// Take is given each answer that counts, which is in the request's Reply.
	Take(w *Worker, a placement.Assignment, result *pb.Result)
}

// A Request is a task for one worker.
type Request struct {
	Task    *pb.Task
	Vectors [][]float32 // go with the task, unless the worker has been sent them in this attempt
	Reply   []byte      // where the answer goes, and its length. It must be the worker's own room
	Peaks   int         // that the result must have
}

func newGroup(t token.Token, p ports, precision nn.Precision, board *progress.Board, log phrase.Logger) *Group {
	return &Group{
		service: serve(t, p.rpc, precision, log), node: p.node, board: board,
		workers: map[placement.ID]*Worker{}, failed: map[string]bool{}, epoch: time.Now(), ticker: time.NewTicker(transport.Heartbeat / 2),
	}
}

func (g *Group) now() time.Duration { return time.Since(g.epoch) }

// Assign gives the group its work.
func (g *Group) Assign(work Work) { g.work, g.Schedule = work, placement.New(work.Units) }

// Workers returns those that an assignment names.
func (g *Group) Workers(ids []placement.ID) (workers []*Worker) {
	for _, id := range ids {
		workers = append(workers, g.workers[id])
	}
	return workers
}

// Offer lets workers join, and tells them of the work.
func (g *Group) Offer() { g.offer(g.work.Run(), g.work.Shards) }

// Wait returns once so many workers have joined or failed.
func (g *Group) Wait(ctx context.Context, workers int) error {
	if workers > 0 && g.spawned == nil {
		g.Log.Printf("Waiting for %s.", phrase.Count(workers, "worker"))
	}
	for g.Schedule.Present()+len(g.failed) < workers {
		if g.spawned != nil { // one that has died will never come
			workers = min(workers, max(g.spawned.Running(), 1))
		}
		if err := g.await(ctx); err != nil {
			return err
		}
	}
	if g.Schedule.Present() > 0 {
		g.Log.Printf("Starting with %s and %s.", phrase.Count(g.Schedule.Present(), "worker"), phrase.Count(len(g.shards), "shard"))
	}
	return nil
}

// Run carries out the schedule's assignments until a round is done. Its size and need are as for [placement.Schedule.Begin].
func (g *Group) Run(ctx context.Context, size float64, need placement.Need, round Round) error {
	g.round = round
	for g.Schedule.Begin(size, need); ; {
		g.announce()
		for _, a := range g.Schedule.Assign(g.now()) {
			g.workers[a.Worker].orders <- g.order(g.workers[a.Worker], a)
		}
		if g.Schedule.Done() && need == placement.Step && !g.Schedule.Lost() {
			g.stall = stall{}
		}
		if g.Schedule.Done() {
			return nil
		} else if err := g.stall.verdict(g.now()); err != nil && len(g.workers) == 0 {
			return err
		} else if err := g.await(ctx); err != nil {
			return err
		}
	}
}

// order readies a worker's stream for the answer to an assignment.
func (g *Group) order(w *Worker, a placement.Assignment) order {
	if a.Mode == placement.Abort {
		return order{}
	}
	attempt, _ := g.Schedule.Attempt()
	request := g.round.Request(w, a)
	o := order{task: request.Task}
	if request.Vectors != nil && w.attempt != attempt {
		w.weights = g.snapshots.take(attempt, request.Vectors)
		o.weights = w.weights.weights
	}
	w.attempt, w.assignment, w.reply.Vector, w.peaks = attempt, a, request.Reply, request.Peaks
	w.asked.Store(true)
	return o
}

// await handles one event.
func (g *Group) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-g.ticker.C:
		return g.tick()
	case e := <-g.events:
		g.handle(e)
		return nil
	}
}

func (g *Group) handle(e event) {
	switch w := e.worker; {
	case e.result != nil:
		if w.weights != nil {
			w.weights.users--
			w.weights = nil
		}
		g.noteReturn(w, func() { g.take(w, e.result) })
	case e.departure != "":
		if g.workers[w.id] != nil {
			g.Schedule.Leave(w.id)
			delete(g.workers, w.id)
			g.note(w, progress.Lost, e.departure)
			if len(g.workers) == 0 && e.departure != hasLeft {
				g.stall.losses++
			}
		}
		if e.failed {
			g.failed[w.name] = true
			g.stall.fail(fmt.Sprintf("worker %d (%s) %s", w.id, w.name, e.departure), g.now())
		}
		g.Log.Printf("Worker %d %s.", w.id, e.departure)
	default:
		g.Schedule.Join(w.id, g.now())
		g.workers[w.id] = w
		g.note(w, progress.Joined, "")
	}
}

func (g *Group) take(w *Worker, result *pb.Result) {
	if failure := result.GetFailure(); failure != "" {
		g.sayFallback(fmt.Sprintf("Worker %d %s", w.id, quote(failure)), g.Schedule.Fail(w.id, g.now()))
	} else if g.Schedule.Answer(w.id, time.Duration(result.GetComputeNanoseconds()), g.now()) {
		g.round.Take(w, w.assignment, result)
	}
}

func (g *Group) tick() error {
	for _, w := range g.workers {
		if w.heard.Swap(false) {
			g.noteReturn(w, func() { g.Schedule.Heard(w.id, g.now()) })
		}
	}
	timeouts, pause := g.Schedule.Tick(g.now())
	g.sayFallback("The workers' exchange with each other has stalled", pause)
	for _, timeout := range timeouts {
		g.Log.Printf("Worker %d %s, so its shards go to the others.", timeout.Worker, timeout.Reason)
		g.note(g.workers[timeout.Worker], progress.TimedOut, timeout.Reason)
	}
	g.showWorkers()
	if g.private && g.spawned.Running() == 0 {
		return errors.New("every spawned worker has exited")
	}
	return nil
}

// Close tells the workers if the run is over for good. Otherwise they wait for a coordinator to resume it.
func (g *Group) Close(outcome error) {
	defer g.node.Close()
	g.ticker.Stop()
	if g.spawned != nil {
		g.spawned.Stop()
	}
	var end *pb.End
	if outcome == nil {
		end = &pb.End{}
	} else if errors.Is(outcome, nn.ErrDiverged) {
		end = &pb.End{Failure: nn.ErrDiverged.Error()}
	}
	var linger time.Duration
	if end != nil && g.spawned == nil {
		linger = 3*transport.RetryEvery - g.now() // so that waiting workers hear of the end of a very short run
	}
	g.stop(end, linger)
}
