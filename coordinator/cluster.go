package coordinator

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/gossip"
	"github.com/lockstep-train/lockstep/internal/schedule"
	"github.com/lockstep-train/lockstep/internal/spawn"
	"github.com/lockstep-train/lockstep/internal/spool"
	"github.com/lockstep-train/lockstep/internal/token"
	"github.com/lockstep-train/lockstep/internal/watch"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// A cluster is a crew of other processes. It feeds the service's events to the
// schedule and carries out its assignments, all on the step loop's goroutine.
type cluster struct {
	*service
	node    *gossip.Node
	spawned *spawn.Group // nil without --spawn
	private bool         // only the spawned workers can join
	cpu     *nn.CPU

	schedule  *schedule.Schedule
	links     map[schedule.ID]*link
	epoch     time.Time // the schedule's times count from here
	ticker    *time.Ticker
	counted   int // the attempt whose sums total holds
	total     *nn.Sum
	snapshots snapshots
	timesheet timesheet
	stall     stall
	failed    map[string]bool // the names of workers that have failed
	peers
	staff int // the present workers, as last announced
	board *watch.Board
}

func newCluster(t token.Token, p ports, precision nn.Precision, cpu *nn.CPU, log *console.Console) *cluster {
	return &cluster{
		service: serve(t, p.rpc, precision, log), node: p.node, cpu: cpu,
		links: map[schedule.ID]*link{}, failed: map[string]bool{}, epoch: time.Now(), ticker: time.NewTicker(wire.Heartbeat / 2),
	}
}

func (c *cluster) now() time.Duration { return time.Since(c.epoch) }

func (c *cluster) gather(ctx context.Context, j *job, workers int) error {
	c.schedule, c.total, c.snapshots.size = schedule.New(j.Units()), j.NewSum(), j.Room()
	if c.timesheet.run = j.Run; j.Peers {
		c.first = rand.Uint64() / 2
		c.schedule.AllowPeers()
	}
	c.offer(j)
	if workers > 0 && c.spawned == nil {
		c.log.Printf("Waiting for %s.", console.Count(workers, "worker"))
	}
	for c.schedule.Present()+len(c.failed) < workers {
		if c.spawned != nil { // one that has died will never come
			workers = min(workers, max(c.spawned.Running(), 1))
		}
		if err := c.await(ctx); err != nil {
			return err
		}
	}
	if c.schedule.Present() > 0 {
		c.log.Printf("Starting with %s and %s.", console.Count(c.schedule.Present(), "worker"), console.Count(j.Plan.Shards, "shard"))
	}
	return nil
}

func (c *cluster) sum(ctx context.Context, round *wire.Round, staffed func(int)) (*nn.Sum, error) {
	began, need := c.now(), schedule.Step
	if round.Kind == wire.Validate {
		need = schedule.Look
	}
	c.follow(round.All)
	c.schedule.Begin(roundSize(c.job.Run, round, c.job.settings.SyncEvery), need)
	if err := c.finish(ctx, round, staffed); err != nil {
		return nil, err
	} else if c.schedule.Lost() {
		c.rewind()
		return nil, nil
	}
	c.stall = stall{}
	_, manner := c.schedule.Attempt()
	if round.Together = manner == schedule.Together; round.Together {
		c.commit()
	}
	c.timesheet.endRound(c.now()-began, round)
	return c.total, nil
}

// roundSize compares a round with an ordinary one. That of replicas goes by its
// steps, since it may always take in the short last batch of some epoch.
func roundSize(run *wire.Run, round *wire.Round, syncEvery int) float64 {
	if run.Replicas > 0 && round.Kind != wire.Validate {
		return float64(round.Steps()) / float64(syncEvery)
	}
	return float64(run.Rows(round)) / float64(run.Plan.Seen(syncEvery))
}

// finish carries out the schedule's assignments until its round is done.
func (c *cluster) finish(ctx context.Context, round *wire.Round, staffed func(int)) error {
	for {
		c.announce(staffed)
		assignments := c.schedule.Assign(c.now())
		c.gatherGroup(assignments)
		for _, a := range assignments {
			l := c.links[a.Worker]
			l.orders <- c.order(l, a, round)
		}
		if c.schedule.Done() {
			return nil
		} else if err := c.stall.verdict(c.now()); err != nil && len(c.links) == 0 {
			return err
		} else if err := c.await(ctx); err != nil {
			return err
		}
	}
}

// order spells an assignment out, and readies the link for its answer.
func (c *cluster) order(l *link, a schedule.Assignment, round *wire.Round) (o order) {
	if a.Manner == schedule.Abort {
		return order{}
	}
	attempt, _ := c.schedule.Attempt()
	values, peaks := 0, 0
	var vectors [][]float32
	if a.Manner == schedule.Recall {
		o.task, values = &pb.Task{Kind: wire.Recall}, c.job.StateSize()
	} else {
		round.Together = a.Manner == schedule.Together
		o.task = c.job.Task(round, a.Shards)
		values, peaks = c.job.Lengths(round)
	}
	if a.Manner == schedule.Together {
		if o.task.Group = c.introduce(l, attempt); a.Lacks {
			vectors = nn.Vectors(c.states)
		}
	} else if a.Manner == schedule.Apart && l.attempt != attempt {
		for _, state := range round.States {
			vectors = append(vectors, state.Weights)
		}
	}
	if vectors != nil {
		l.weights = c.snapshots.take(attempt, vectors)
		o.weights = l.weights.weights
	}
	o.task.Commit, l.commit = l.commit, nil
	l.attempt, l.manner, l.sum.Values, l.peaks = attempt, a.Manner, l.sum.Values[:values], peaks
	l.asked.Store(true)
	return o
}

// await handles one event.
func (c *cluster) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.ticker.C:
		return c.tick()
	case e := <-c.events:
		c.handle(e)
		return nil
	}
}

func (c *cluster) handle(e event) {
	switch l := e.link; {
	case e.result != nil:
		if l.weights != nil {
			l.weights.users--
			l.weights = nil
		}
		c.noteReturn(l, func() { c.take(l, e.result) })
	case e.departure != "":
		if c.links[l.id] != nil {
			c.schedule.Leave(l.id)
			delete(c.links, l.id)
			c.note(l, watch.Lost, e.departure)
			if len(c.links) == 0 && e.departure != hasLeft {
				c.stall.losses++
			}
		}
		if e.failed {
			c.failed[l.name] = true
			c.stall.fail(fmt.Sprintf("worker %d (%s) %s", l.id, l.name, e.departure), c.now())
		}
		c.log.Printf("Worker %d %s.", l.id, e.departure)
	default:
		c.schedule.Join(l.id, c.now())
		c.links[l.id] = l
		c.note(l, watch.Joined, "")
	}
}

func (c *cluster) take(l *link, result *pb.Result) {
	switch computing := time.Duration(result.GetComputeNanoseconds()); {
	case result.GetFailure() != "":
		why := fmt.Sprintf("Worker %d %s", l.id, quote(result.GetFailure()))
		c.separated(why, c.schedule.Fail(l.id, c.now()))
	case !c.schedule.Answer(l.id, computing, c.now()):
	case l.manner == schedule.Recall:
		c.restore(l.sum)
	default:
		c.count(l)
		c.timesheet.computed(computing)
	}
}

// count adds a worker's sum to the total. An attempt's first becomes the total, and the worker gets the old room.
func (c *cluster) count(l *link) {
	if c.counted == l.attempt {
		c.cpu.Add(c.total, l.sum)
		return
	}
	c.timesheet.begin()
	*c.total, *l.sum, c.counted = *l.sum, *c.total, l.attempt
	l.parts.Vector = spool.Bytes(l.sum.Values[:cap(l.sum.Values)])
}

func (c *cluster) tick() error {
	for _, l := range c.links {
		if l.heard.Swap(false) {
			c.noteReturn(l, func() { c.schedule.Heard(l.id, c.now()) })
		}
	}
	lapses, pause := c.schedule.Tick(c.now())
	c.separated("The workers' exchange with each other has stalled", pause)
	for _, lapse := range lapses {
		c.log.Printf("Worker %d %s, so its shards go to the others.", lapse.Worker, lapse.Reason)
		c.note(c.links[lapse.Worker], watch.Lapsed, lapse.Reason)
	}
	c.showWorkers()
	if c.private && c.spawned.Running() == 0 {
		return errors.New("every spawned worker has exited")
	}
	return nil
}

// close tells the workers if the run is over for good. Otherwise they wait for a coordinator to resume it.
func (c *cluster) close(outcome error) {
	defer c.node.Close()
	c.ticker.Stop()
	if c.spawned != nil {
		c.spawned.Stop()
	}
	var end *pb.End
	if outcome == nil {
		end = &pb.End{}
	} else if errors.Is(outcome, nn.ErrDiverged) {
		end = &pb.End{Failure: nn.ErrDiverged.Error()}
	}
	if outcome == nil && c.timesheet.steps > 0 {
		c.log.Printf("%v", &c.timesheet)
	}
	var linger time.Duration
	if end != nil && c.spawned == nil {
		linger = 3*wire.RetryEvery - c.now() // so that waiting workers hear of the end of a very short run
	}
	c.stop(end, linger)
}
