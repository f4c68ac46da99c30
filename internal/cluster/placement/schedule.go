package placement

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

// Patience is how long an answer is waited for that should take some seconds.
func Patience(seconds float64) time.Duration {
	return lateFloor + time.Duration(min(lateFactor*seconds, 1e6)*float64(time.Second))
}

// A Schedule tracks rounds. A round is a step or a validation, in which every shard is counted once.
type Schedule struct {
	workers []*worker // in order of joining
	owners  []*worker // by shard; nil while no worker is present

	need    Need
	attempt int // counted over all rounds
	mode    Mode
	size    float64
	ticked  time.Duration
	counted []bool // by shard
	left    int
	changed bool          // since the last balance
	review  time.Duration // when speeds are next compared

	peers, onWorkers bool
	voided, lost     bool          // in this round
	retry, pause     time.Duration // when steps may next be attempted by all-reduce, and after how long
	aborts           []*worker     // that are yet to be told
}

type worker struct {
	id    ID
	heard time.Duration
	task  *task // the one that it has not answered

	// absent is set from when it falls silent or late until it answers, so it holds up one round, not each.
	absent bool

	// Seconds per shard, or 0 before its first result: computing, and from assignment to answer.
	cost, delay float64

	holds  bool // the present state, or will once it has read its task
	joined int  // the latest all-reduce that it took part in
}

type task struct {
	attempt int
	mode    Mode
	size    float64
	shards  []int
	sent    time.Duration
}

// An Assignment gives a worker shards of the current round.
type Assignment struct {
	Worker ID
	Shards []int
	Mode   Mode
	Lacks  bool // the state, which an all-reduce needs
	Peers  []ID // of an all-reduce, by rank
}

// A Timeout is a worker whose work has moved, and why.
type Timeout struct {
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
func (s *Schedule) Begin(size float64, need Need) {
	s.size, s.need, s.voided, s.lost = size, need, false, false
	s.next()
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
	s.workers, s.changed = append(s.workers, &worker{id: id, heard: now, joined: -1}), true
}

// Leave removes a worker.
func (s *Schedule) Leave(id ID) {
	s.missing(s.find(id))
	s.find(id).task = nil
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

// Answer takes a worker's answer to its assignment and reports whether to add its sum.
func (s *Schedule) Answer(id ID, computing, now time.Duration) (counts bool) {
	w := s.find(id)
	t := w.task
	w.task = nil
	if t.size == 1 {
		if t.mode == Central { // the slower mode, so it bounds both
			w.delay = movingMean(w.delay, (now-t.sent).Seconds()/float64(len(t.shards)))
		}
		if !w.absent { // time spent frozen says nothing of its speed
			w.cost = movingMean(w.cost, computing.Seconds()/float64(len(t.shards)))
		}
	}
	s.Heard(id, now)
	if !s.canCount(t) {
		return false
	}
	for _, shard := range t.shards {
		s.counted[shard] = true
	}
	if s.left -= len(t.shards); s.Done() || t.mode == FetchState {
		s.succeed()
	}
	return true
}

// movingMean keeps a mean over about the last 16 measurements.
func movingMean(mean, x float64) float64 {
	if mean == 0 {
		return x
	}
	return mean + (x-mean)/16
}

func (s *Schedule) canCount(t *task) bool {
	return t != nil && t.attempt == s.attempt && !slices.ContainsFunc(t.shards, func(shard int) bool { return s.counted[shard] })
}

// Tick gives up waiting for workers that have become silent or late. It is due
// many times in a Silence, so a long gap is the caller's own pause, and is held against nobody.
// If workers that are all heard are late in an all-reduce, it returns the pause before they try again.
func (s *Schedule) Tick(now time.Duration) (timeouts []Timeout, pause time.Duration) {
	paused := now-s.ticked > Silence/2
	s.ticked = now
	for _, w := range s.workers {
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
			timeouts = append(timeouts, Timeout{w.id, "has fallen silent"})
		case !s.late(w.task, now):
			continue
		case s.involves(w): // it may only be waiting for another
			pause = s.fallBack(now)
			continue
		case w.task.mode == AllReduce: // and may have only just been told to stop
			w.task.mode, w.task.sent = Abort, now
			continue
		default:
			timeouts = append(timeouts, Timeout{w.id, "is late with its answer"})
		}
		w.absent, s.changed = true, true
		s.missing(w)
	}
	return timeouts, pause
}

// slowest is the longest that any worker takes over a shard, or 0 if none has been timed.
func (s *Schedule) slowest() (seconds float64) {
	for _, w := range s.workers {
		seconds = max(seconds, w.delay)
	}
	return seconds
}

func (s *Schedule) late(t *task, now time.Duration) bool {
	if t == nil || now-t.sent < lateFloor {
		return false
	}
	shards := len(t.shards)
	if t.mode != Central { // it waits on every shard
		shards = len(s.owners)
	}
	return (s.slowest() > 0 || t.mode != Central) && now-t.sent > Patience(s.slowest()*max(t.size, 1)*float64(shards))
}

// Assign gives each idle worker those of its shards that are neither counted nor on their way.
func (s *Schedule) Assign(now time.Duration) (assignments []Assignment) {
	s.balance(now)
	for _, w := range s.aborts {
		if w.task != nil {
			assignments = append(assignments, Assignment{Worker: w.id, Mode: Abort})
		}
	}
	switch s.aborts = nil; {
	case s.Done():
		return assignments
	case s.mode == AllReduce:
		return s.assignAllReduce(assignments, now)
	case s.mode == FetchState:
		return s.assignFetchState(assignments, now)
	}
	return s.assignShards(assignments, now)
}

func (s *Schedule) assignShards(assignments []Assignment, now time.Duration) []Assignment {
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
			w.task = &task{s.attempt, s.mode, s.size, shards, now}
			assignments = append(assignments, Assignment{Worker: w.id, Shards: shards, Mode: s.mode})
		}
	}
	return assignments
}
