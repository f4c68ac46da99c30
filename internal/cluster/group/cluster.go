// Package group is the coordinator's side of a cluster. A [Cluster] admits workers and follows who is present,
// and a [Group] of them answers rounds. Neither knows what the workers compute.
package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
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

// A Cluster is a coordinator's workers. Its methods are for any goroutine.
type Cluster struct {
	*service
	node    *gossip.Node
	spawned *spawn.Group // nil without --spawn
	private bool         // only the spawned workers can join
	board   *progress.Board
	epoch   time.Time

	mu      sync.Mutex
	workers []*Worker     // in order of joining
	changed chan struct{} // closed when they or their presence change
	counted func(workers int)
	present int // as last announced
	ticked  time.Time
	stall   stall
	failed  map[string]bool // the names of workers that have failed
}

// tickEvery is the time between looks at who has been heard.
const tickEvery = transport.Heartbeat / 2

func newCluster(t token.Token, p ports, precision nn.Precision, board *progress.Board, log phrase.Logger) *Cluster {
	c := &Cluster{node: p.node, board: board, epoch: time.Now(), changed: make(chan struct{}), failed: map[string]bool{}}
	c.service = serve(t, p.rpc, precision, log)
	go c.watch()
	return c
}

// watch follows the workers' streams and heartbeats until the cluster closes.
func (c *Cluster) watch() {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-c.Open.Done():
			return
		case <-ticker.C:
			c.tick(time.Now())
		case e := <-c.events:
			c.handle(e)
		}
	}
}

func (c *Cluster) handle(e event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := e.worker
	if e.departure == "" {
		c.workers, w.heardAt = append(c.workers, w), time.Now()
		c.note(w, progress.Joined, "")
		return
	}
	c.Log.Printf("Worker %d %s.", w.ID, e.departure)
	if e.failed {
		c.failed[w.name] = true
		c.stall.fail(fmt.Sprintf("worker %d (%s) %s", w.ID, w.name, e.departure), time.Since(c.epoch))
	}
	at := slices.Index(c.workers, w)
	if at < 0 { // it was never ready
		return
	}
	if c.workers = slices.Delete(c.workers, at, at+1); e.departure == hasLeft {
		c.note(w, progress.Left, e.departure)
		return
	} else if len(c.workers) == 0 {
		c.stall.losses++
	}
	c.note(w, progress.Lost, e.departure)
}

// tick notices who has fallen silent, and who is back. A long gap is this process's own pause, and is held against nobody.
func (c *Cluster) tick(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	paused := now.Sub(c.ticked) > placement.Silence/2
	c.ticked = now
	for _, w := range c.workers {
		messages := w.messages.Load()
		heard := messages != w.noticed
		if w.noticed = messages; heard || paused {
			w.heardAt = now
		}
		if !w.absent && now.Sub(w.heardAt) > placement.Silence {
			c.suspend(w, "has fallen silent")
		} else if w.absent && heard && !w.asked.Load() && now.After(w.suspendedUntil) {
			w.absent = false
			c.Log.Printf("Worker %d is back and gets work again.", w.ID)
			c.note(w, progress.Returned, "")
		}
	}
	c.show()
}

// Suspend makes a worker absent for a reason that completes "Worker N ...". It is back once
// some time has passed, it has answered any task of a group's, and it is heard.
func (c *Cluster) Suspend(w *Worker, reason string, least time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.suspendedUntil = time.Now().Add(least); !w.absent && slices.Contains(c.workers, w) {
		c.suspend(w, reason)
	}
}

func (c *Cluster) suspend(w *Worker, reason string) {
	w.absent = true
	c.Log.Printf("Worker %d %s, so its work goes to the others.", w.ID, reason)
	c.note(w, progress.TimedOut, reason)
}

// Present returns the workers that can be given work, and a channel that is closed when those change.
func (c *Cluster) Present() ([]*Worker, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.workers), func(w *Worker) bool { return w.absent }), c.changed
}

// Wait returns the workers present, once so many have joined or failed.
func (c *Cluster) Wait(ctx context.Context, workers int) (int, error) {
	if workers > 0 && c.spawned == nil {
		c.Log.Printf("Waiting for %s.", phrase.Count(workers, "worker"))
	}
	for {
		c.mu.Lock()
		present, failed, changed := c.present, len(c.failed), c.changed
		c.mu.Unlock()
		if c.spawned != nil { // one that has died will never come
			workers = min(workers, max(c.spawned.Running(), 1))
		}
		if present+failed >= workers {
			if present > 0 {
				c.Log.Printf("Starting with %s and %s.", phrase.Count(present, "worker"), phrase.Count(len(c.shards), "shard"))
			}
			return present, nil
		} else if err := c.deserted(); err != nil {
			return 0, err
		}
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-changed:
		case <-time.After(tickEvery):
		}
	}
}

// Spawned reports whether the cluster started workers on this machine.
func (c *Cluster) Spawned() bool { return c.spawned != nil }

func (c *Cluster) deserted() error {
	if c.private && c.spawned.Running() == 0 {
		return errors.New("every spawned worker has exited")
	}
	return nil
}

// Err is nil while a run should go on, or wait for workers.
func (c *Cluster) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.stall.verdict(time.Since(c.epoch)); err != nil && len(c.workers) == 0 {
		return err
	}
	return c.deserted()
}

// Advanced says that a step has been taken, so that the failures until now are no reason to give up.
func (c *Cluster) Advanced() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stall = stall{}
}

// Close tells the workers if the run is over for good. Otherwise they wait for a coordinator to resume it.
func (c *Cluster) Close(outcome error) {
	defer c.node.Close()
	var end *pb.End
	if outcome == nil {
		end = &pb.End{}
	} else if errors.Is(outcome, nn.ErrDiverged) {
		end = &pb.End{Failure: nn.ErrDiverged.Error()}
	}
	c.health.Shutdown()
	c.end = end
	c.shut()
	if c.spawned != nil {
		c.spawned.Stop()
	} else if end != nil {
		time.Sleep(3*transport.RetryEvery - time.Since(c.epoch)) // so that waiting workers hear of the end of a very short run
	}
	c.stop()
}
