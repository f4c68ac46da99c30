package group

import "github.com/lockstep-train/lockstep/internal/store/progress"

// This file tells those who watch a cluster about its workers. It decides nothing.

// Count has each change in the number of present workers told to a function, until the next call. It may be nil.
func (c *Cluster) Count(counted func(workers int)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counted = counted; counted != nil {
		counted(c.present)
	}
}

// ShowLoad says what a worker has to do, and how fast it computes if that is known.
func (c *Cluster) ShowLoad(w *Worker, shards int, rowsPerSecond float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.load = shards; rowsPerSecond > 0 {
		w.rowsPerSecond = rowsPerSecond
	}
}

// note follows each change in a worker's presence. The caller holds the lock.
func (c *Cluster) note(w *Worker, kind progress.EventKind, reason string) {
	c.board.Note(progress.Event{Kind: kind, Worker: int(w.ID), Name: w.name, Reason: reason})
	before := c.present
	if c.present = c.show(); c.present != before && c.counted != nil {
		if c.counted(c.present); c.present == 0 {
			c.Log.Printf("No worker is left. Waiting for one to join or recover.")
		}
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

// show posts the workers, and counts those that are present.
func (c *Cluster) show() (present int) {
	var workers []progress.Worker
	for _, w := range c.workers {
		shown := progress.Worker{ID: int(w.ID), Name: w.name, State: progress.Absent, RowsPerSecond: w.rowsPerSecond}
		if !w.absent {
			present++
			if shown.State, shown.Shards = progress.Idle, w.load; w.load > 0 {
				shown.State = progress.Working
			}
		}
		workers = append(workers, shown)
	}
	c.board.SetWorkers(workers...)
	return present
}
