// Package schedule decides which worker computes which shards. It is a state
// machine with no clock or I/O: callers report events, passing the time, and
// then ask for assignments.
//
// Any worker gets the same integers from a shard, so work can be moved or
// repeated freely. The one rule is that a worker's sum counts whole or not at
// all: it counts if none of its shards has been counted in this round.
package schedule

import (
	"slices"
	"time"
)

// An ID names a worker for the life of its connection. It is never zero.
type ID int

const (
	// Silence is how long a worker may go unheard before its work moves.
	Silence = 600 * time.Millisecond

	// A task is late after lateFloor plus lateFactor times what it should take.
	// The floor covers fetching a new shard's rows.
	lateFloor  = 2 * time.Second
	lateFactor = 5
)

// A Schedule tracks rounds, in each of which every shard is counted once.
type Schedule struct {
	workers []*worker // in order of joining
	owners  []*worker // by shard; nil while no worker is present

	round   int
	size    float64
	ticked  time.Duration
	counted []bool // by shard
	left    int
	changed bool          // since the last balance
	review  time.Duration // when speeds are next compared
}

type worker struct {
	id    ID
	heard time.Duration
	task  *task // the one that it has not answered

	// absent is set from when it falls silent or late until it answers, so it holds up one round, not each.
	absent bool

	// Seconds per shard, or 0 before its first result: computing, and from assignment to answer.
	cost, delay float64
}

type task struct {
	round  int
	size   float64
	shards []int
	sent   time.Duration
}

// An Assignment gives a worker shards of the current round.
type Assignment struct {
	Worker ID
	Shards []int
}

// A Lapse is a worker whose work has moved, and why.
type Lapse struct {
	Worker ID
	Reason string
}

// A Load is what a worker has to do, and how fast it is.
type Load struct {
	Worker ID
	Shards int
	Cost   float64 // seconds of computing for each shard of an ordinary step; 0 until measured
	Absent bool
}

// New returns a schedule with no workers and no round begun.
func New(shards int) *Schedule {
	return &Schedule{owners: make([]*worker, shards), counted: make([]bool, shards)}
}

// Begin starts a round. Answers to earlier rounds no longer count. Its size is
// its rows over an ordinary step's. Only one of size 1 measures anyone's speed, and a larger one may take longer.
func (s *Schedule) Begin(size float64) {
	s.round++
	s.size = size
	s.left = len(s.counted)
	clear(s.counted)
}

// Done reports whether every shard of the round has been counted.
func (s *Schedule) Done() bool { return s.left == 0 }

// Present counts the workers that can be given work.
func (s *Schedule) Present() (n int) {
	for _, w := range s.workers {
		if !w.absent {
			n++
		}
	}
	return n
}

// Loads describes the workers, in order of joining.
func (s *Schedule) Loads() (loads []Load) {
	held := s.held()
	for _, w := range s.workers {
		loads = append(loads, Load{w.id, held[w], w.cost, w.absent})
	}
	return loads
}

// held counts each worker's shards.
func (s *Schedule) held() map[*worker]int {
	held := map[*worker]int{}
	for _, owner := range s.owners {
		held[owner]++
	}
	return held
}

func (s *Schedule) find(id ID) *worker {
	return s.workers[slices.IndexFunc(s.workers, func(w *worker) bool { return w.id == id })]
}

// Join adds a worker.
func (s *Schedule) Join(id ID, now time.Duration) {
	s.workers, s.changed = append(s.workers, &worker{id: id, heard: now}), true
}

// Leave removes a worker.
func (s *Schedule) Leave(id ID) {
	s.workers, s.changed = slices.DeleteFunc(s.workers, func(w *worker) bool { return w.id == id }), true
}

// Heard notes a sign of life.
func (s *Schedule) Heard(id ID, now time.Duration) {
	w := s.find(id)
	w.heard = now
	if w.absent && w.task == nil {
		w.absent, s.changed = false, true
	}
}

// Absent reports whether a worker is silent or late.
func (s *Schedule) Absent(id ID) bool { return s.find(id).absent }

// Answer takes a worker's answer to its assignment and reports whether to add its sum.
func (s *Schedule) Answer(id ID, computing, now time.Duration) (counts bool) {
	w := s.find(id)
	t := w.task
	w.task = nil
	if t.size == 1 {
		w.delay = blend(w.delay, (now-t.sent).Seconds()/float64(len(t.shards)))
		if !w.absent { // time spent frozen says nothing of its speed
			w.cost = blend(w.cost, computing.Seconds()/float64(len(t.shards)))
		}
	}
	s.Heard(id, now)
	if !s.canCount(t) {
		return false
	}
	for _, shard := range t.shards {
		s.counted[shard] = true
	}
	s.left -= len(t.shards)
	return true
}

// blend keeps a mean over about the last 16 measurements.
func blend(mean, x float64) float64 {
	if mean == 0 {
		return x
	}
	return mean + (x-mean)/16
}

func (s *Schedule) canCount(t *task) bool {
	return t != nil && t.round == s.round && !slices.ContainsFunc(t.shards, func(shard int) bool { return s.counted[shard] })
}

// Tick gives up waiting for workers that have become silent or late. It is due
// many times in a Silence, so a long gap is the caller's own pause, and is held against nobody.
func (s *Schedule) Tick(now time.Duration) (lapses []Lapse) {
	slowest, paused := 0.0, now-s.ticked > Silence/2
	s.ticked = now
	for _, w := range s.workers {
		slowest = max(slowest, w.delay)
		if paused {
			w.heard = now
		}
		if paused && w.task != nil {
			w.task.sent = now
		}
	}
	for _, w := range s.workers {
		switch {
		case w.absent:
			continue
		case now-w.heard > Silence:
			lapses = append(lapses, Lapse{w.id, "has fallen silent"})
		case w.task != nil && slowest > 0 && (now-w.task.sent-lateFloor).Seconds() > lateFactor*slowest*max(w.task.size, 1)*float64(len(w.task.shards)):
			lapses = append(lapses, Lapse{w.id, "is late with its answer"})
		default:
			continue
		}
		w.absent, s.changed = true, true
	}
	return lapses
}

// Assign gives each idle worker those of its shards that are neither counted nor on their way.
func (s *Schedule) Assign(now time.Duration) (assignments []Assignment) {
	s.balance(now)
	if s.Done() {
		return nil
	}
	covered := slices.Clone(s.counted)
	for _, w := range s.workers {
		if !w.absent && s.canCount(w.task) {
			for _, shard := range w.task.shards {
				covered[shard] = true
			}
		}
	}
	for _, w := range s.workers {
		if w.task != nil {
			continue
		}
		var shards []int
		for shard, owner := range s.owners {
			if owner == w && !covered[shard] {
				shards = append(shards, shard)
			}
		}
		if shards != nil {
			w.task = &task{s.round, s.size, shards, now}
			assignments = append(assignments, Assignment{w.id, shards})
		}
	}
	return assignments
}
