package group

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A Group is some workers that share each round. It feeds their events to a schedule and carries
// out its assignments, all on its caller's goroutine. A worker is in one group at a time.
type Group struct {
	*Cluster
	Schedule *placement.Schedule

	work         Work
	chosen       []*Worker // nil for all, whenever they join
	participants map[placement.ID]*participant
	changed      <-chan struct{} // the cluster's, as of the last look at its workers
	answers      chan answer
	ticker       *time.Ticker

	round     Round // the one in progress
	snapshots snapshots
}

// A participant is what a group knows of one of its workers.
type participant struct {
	*Worker
	noticed int64 // of its messages

	// These are of its latest task.
	assignment placement.Assignment
	attempt    int
	weights    *snapshot // those on their way, until the result shows that they came
}

type answer struct {
	from   placement.ID
	result *pb.Result
}

// mostAnswers is more than there can be workers with a task, so that no stream waits for its group.
const mostAnswers = 1024

// Work is what a group shares out.
type Work struct {
	Units int // in which the shards are assigned
	Rows  int // of an ordinary round, over all units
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

// NewGroup returns a group of some workers, or of all that there ever are if they are nil.
func (c *Cluster) NewGroup(workers []*Worker, work Work) *Group {
	return &Group{
		Cluster: c, Schedule: placement.New(work.Units), work: work, chosen: workers,
		participants: map[placement.ID]*participant{}, answers: make(chan answer, mostAnswers), ticker: time.NewTicker(tickEvery),
	}
}

// Disband frees the workers for another group. Any answer that is still due goes unread.
func (g *Group) Disband() {
	g.ticker.Stop()
	for _, m := range g.participants {
		if g.ShowLoad(m.Worker, 0, 0); m.asked.Load() && m.assignment.Mode == placement.AllReduce {
			m.orders <- order{}
		}
	}
}

func (g *Group) now() time.Duration { return time.Since(g.epoch) }

// Workers returns those that an assignment names.
func (g *Group) Workers(ids []placement.ID) (workers []*Worker) {
	for _, id := range ids {
		workers = append(workers, g.participants[id].Worker)
	}
	return workers
}

// Run carries out the schedule's assignments until a round is done. Its size and need are as for [placement.Schedule.Begin].
func (g *Group) Run(ctx context.Context, size float64, need placement.Need, round Round) error {
	g.round = round
	if g.Schedule.Begin(size, need); g.changed == nil || closed(g.changed) {
		g.enrol()
	}
	for {
		for _, a := range g.Schedule.Assign(g.now()) {
			g.participants[a.Worker].orders <- g.order(g.participants[a.Worker], a)
		}
		if g.Schedule.Done() {
			if need == placement.Step && !g.Schedule.Lost() {
				g.Advanced()
			}
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case a := <-g.answers:
			g.take(a)
		case <-g.changed:
			g.enrol()
		case <-g.ticker.C:
			if g.tick(); g.Err() != nil {
				return g.Err()
			}
		}
	}
}

// enrol tells the schedule who has come and gone. A worker that still owes another group an answer comes once it has given that.
func (g *Group) enrol() {
	g.mu.Lock()
	workers := slices.Clone(g.workers)
	g.changed = g.Cluster.changed
	g.mu.Unlock()
	for len(g.answers) > 0 { // a worker that leaves answers first
		g.take(<-g.answers)
	}
	for id, m := range g.participants {
		if !slices.Contains(workers, m.Worker) {
			g.Schedule.Leave(id)
			delete(g.participants, id)
		}
	}
	for _, w := range workers {
		if g.participants[w.ID] == nil && (g.chosen == nil || slices.Contains(g.chosen, w)) && !w.asked.Load() {
			g.Schedule.Join(w.ID, g.now())
			if g.participants[w.ID] = (&participant{Worker: w}); len(g.participants) == g.work.Units+1 {
				g.Log.Printf("Workers beyond %d are spares, since a step has no more parts to share out.", g.work.Units)
			}
		}
	}
}

// order readies a worker's stream for the answer to an assignment.
func (g *Group) order(m *participant, a placement.Assignment) order {
	if a.Mode == placement.Abort {
		return order{}
	}
	attempt, _ := g.Schedule.Attempt()
	request := g.round.Request(m.Worker, a)
	o := order{task: request.Task}
	if request.Vectors != nil && m.attempt != attempt {
		m.weights = g.snapshots.take(attempt, request.Vectors)
		o.weights = m.weights.weights
	}
	m.attempt, m.assignment = attempt, a
	m.reply.Vector, m.peaks, m.mayFail, m.answerTo = request.Reply, request.Peaks, a.Mode == placement.AllReduce, g.answers
	m.asked.Store(true)
	return o
}

func (g *Group) take(a answer) {
	m := g.participants[a.from]
	if m == nil { // it has been dropped
		return
	} else if m.weights != nil {
		m.weights.users--
		m.weights = nil
	}
	if failure := a.result.GetFailure(); failure != "" {
		g.sayFallback(fmt.Sprintf("Worker %d %s", m.ID, quote(failure)), g.Schedule.Fail(m.ID, g.now()))
	} else if g.Schedule.Answer(m.ID, time.Duration(a.result.GetComputeNanoseconds()), g.now()) {
		g.round.Take(m.Worker, m.assignment, a.result)
	}
}

func (g *Group) tick() {
	if len(g.participants) != len(g.chosen) {
		g.enrol()
	}
	for _, m := range g.participants {
		if messages := m.messages.Load(); messages != m.noticed {
			m.noticed = messages
			g.Schedule.Heard(m.ID, g.now())
		}
	}
	timeouts, pause := g.Schedule.Tick(g.now())
	g.sayFallback("The workers' exchange with each other has stalled", pause)
	for _, timeout := range timeouts {
		g.Suspend(g.participants[timeout.Worker].Worker, timeout.Reason, 0)
	}
	for _, load := range g.Schedule.Loads() {
		speed := 0.0
		if load.Cost > 0 {
			speed = float64(g.work.Rows) / float64(g.work.Units) / load.Cost
		}
		g.ShowLoad(g.participants[load.Worker].Worker, load.Shards*len(g.shards)/g.work.Units, speed)
	}
}

func (g *Group) sayFallback(why string, pause time.Duration) {
	if pause > 0 {
		g.Log.Printf("%s. Gradients go through the coordinator for %v.", why, pause)
	}
}
