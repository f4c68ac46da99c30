package coordinator

import (
	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/watch"
)

// This file tells the log and the board about a cluster's workers. It decides nothing.

// announce reports a change in the number of workers.
func (c *cluster) announce(staffed func(int)) {
	before, shards := c.staff, c.job.Units()
	c.staff = c.schedule.Present()
	staffed(c.staff)
	switch {
	case c.staff == 0 && before > 0:
		c.log.Printf("No worker is left. Waiting for one to join or recover.")
	case c.staff > shards && before <= shards && c.job.Replicas > 0:
		c.log.Printf("Workers beyond %d are spares, one worker taking at least one replica. --replicas makes more.", shards)
	case c.staff > shards && before <= shards && shards == shard.MaxShards:
		c.log.Printf("Workers beyond %d are spares, as no run has more shards. More --threads each would use more cores.", shards)
	case c.staff > shards && before <= shards:
		c.log.Printf("Workers beyond %d are spares, one worker taking at least one shard. A larger --batch makes more shards, one for each %d rows.", shards, shard.SliceRows)
	}
}

// noteReturn says so if what f tells the schedule brings an absent worker back.
func (c *cluster) noteReturn(l *link, f func()) {
	absent := c.schedule.Absent(l.id)
	if f(); absent && !c.schedule.Absent(l.id) {
		c.log.Printf("Worker %d is back and gets work again.", l.id)
		c.note(l, watch.Returned, "")
	}
}

func (c *cluster) showOn(board *watch.Board) { c.board = board }

// note posts what the schedule has just been told of a worker.
func (c *cluster) note(l *link, kind watch.EventKind, reason string) {
	if reason == hasLeft {
		kind = watch.Left
	}
	c.showWorkers()
	c.board.Note(watch.Event{Kind: kind, Worker: int(l.id), Name: l.name, Reason: reason})
}

// showWorkers allocates, so it is called by the clock and not at each step.
func (c *cluster) showWorkers() {
	var workers []watch.Worker
	for _, load := range c.schedule.Loads() {
		w := watch.Worker{ID: int(load.Worker), Name: c.links[load.Worker].name, State: watch.Idle}
		if load.Absent {
			w.State = watch.Absent
		} else if load.Shards > 0 {
			w.State, w.Shards = watch.Working, load.Shards*c.job.Plan.Shards/c.job.Units()
		}
		if load.Cost > 0 {
			w.RowsPerSecond = float64(c.job.Plan.Seen(c.job.settings.SyncEvery)) / float64(c.job.Units()) / load.Cost
		}
		workers = append(workers, w)
	}
	c.board.Staff(workers...)
}
