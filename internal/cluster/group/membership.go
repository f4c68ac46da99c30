package group

import (
	"time"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/store/progress"
)

// This file tells the log and the board about a group's workers. It decides nothing.

// announce reports a change in the number of workers.
func (g *Group) announce() {
	before, shards := g.present, g.work.Units
	g.present = g.Schedule.Present()
	if g.present != before && g.Counted != nil {
		g.Counted(g.present)
	}
	switch {
	case g.present == 0 && before > 0:
		g.Log.Printf("No worker is left. Waiting for one to join or recover.")
	case g.present > shards && before <= shards && g.work.Replicas:
		g.Log.Printf("Workers beyond %d are spares, one worker taking at least one replica. --replicas makes more.", shards)
	case g.present > shards && before <= shards && shards == shard.MaxShards:
		g.Log.Printf("Workers beyond %d are spares, as no run has more shards. More --threads each would use more cores.", shards)
	case g.present > shards && before <= shards:
		g.Log.Printf("Workers beyond %d are spares, one worker taking at least one shard. A larger --batch makes more shards, one for each %d rows.", shards, shard.SliceRows)
	}
}

// noteReturn says so if what f tells the schedule brings an absent worker back.
func (g *Group) noteReturn(w *Worker, f func()) {
	absent := g.Schedule.Absent(w.id)
	if f(); absent && !g.Schedule.Absent(w.id) {
		g.Log.Printf("Worker %d is back and gets work again.", w.id)
		g.note(w, progress.Returned, "")
	}
}

func (g *Group) sayFallback(why string, pause time.Duration) {
	if pause > 0 {
		g.Log.Printf("%s. Gradients go through the coordinator for %v.", why, pause)
	}
}

// note posts what the schedule has just been told of a worker.
func (g *Group) note(w *Worker, kind progress.EventKind, reason string) {
	if reason == hasLeft {
		kind = progress.Left
	}
	g.showWorkers()
	g.board.Note(progress.Event{Kind: kind, Worker: int(w.id), Name: w.name, Reason: reason})
}

// showWorkers allocates, so it is called by the clock and not at each step.
func (g *Group) showWorkers() {
	var workers []progress.Worker
	for _, load := range g.Schedule.Loads() {
		shown := progress.Worker{ID: int(load.Worker), Name: g.workers[load.Worker].name, State: progress.Idle}
		if load.Absent {
			shown.State = progress.Absent
		} else if load.Shards > 0 {
			shown.State, shown.Shards = progress.Working, load.Shards*len(g.shards)/g.work.Units
		}
		if load.Cost > 0 {
			shown.RowsPerSecond = float64(g.work.Rows) / float64(g.work.Units) / load.Cost
		}
		workers = append(workers, shown)
	}
	g.board.SetWorkers(workers...)
}
