package placement

import (
	"slices"
	"time"
)

// Workers that all-reduce also update the weights, so between two
// fetches only they have the present state. This file decides how each round is attempted.

// A Need is what the caller wants of a round.
type Need int

// The needs.
const (
	Step     Need = iota // every shard's gradient, after which the state changes
	Validate             // every shard's answer about the present state, which the caller must have
	Sync                 // only that the caller has the present state
)

// A Mode is how an attempt at a round is made.
type Mode int

// The modes. Abort is only ever an assignment's.
const (
	Central    Mode = iota // each worker is sent the weights, and returns its own sum
	AllReduce              // the workers add their sums themselves; all of them succeed, or the attempt is void
	FetchState             // one worker returns the state
	Abort                  // the worker is to give up its task, and must still answer it
)

const (
	// After an all-reduce has failed, steps go through the coordinator for a pause, which grows while failures go on, since each try stalls a step.
	firstPause, longestPause = time.Second, 5 * time.Minute
	pauseGrowth              = 4
)

// AllowAllReduce lets steps be attempted by all-reduce.
func (s *Schedule) AllowAllReduce() { s.peers = true }

// Attempt numbers the one in progress or just done, and says how it is made. Only the answers of one attempt add up.
func (s *Schedule) Attempt() (number int, mode Mode) { return s.attempt, s.mode }

// StateOnWorkers reports whether only workers have the present state.
func (s *Schedule) StateOnWorkers() bool { return s.onWorkers }

// Lost reports whether the round is done because the present state has gone with
// its workers. The caller goes back to the last that it had, and begins again.
func (s *Schedule) Lost() bool { return s.lost }

// Forget says that the state has changed without the workers.
func (s *Schedule) Forget() {
	for _, w := range s.workers {
		w.holds = false
	}
}

// GiveUp ends a round by losing the present state, if only workers have it.
func (s *Schedule) GiveUp() {
	if s.start(Central); s.onWorkers {
		s.Forget()
		s.onWorkers, s.lost = false, true
	}
	s.left = 0
}

// Fail takes a worker's word that it could not finish an all-reduce. It
// returns the pause before they try again, or 0 if the attempt was void already.
func (s *Schedule) Fail(id ID, now time.Duration) (pause time.Duration) {
	w := s.find(id)
	current := s.involves(w)
	w.task = nil
	if s.Heard(id, now); !current {
		return 0
	}
	return s.fallBack(now)
}

// involves reports whether the attempt in progress cannot succeed without a worker.
func (s *Schedule) involves(w *worker) bool { return w.joined == s.attempt && !s.Done() }

// fallBack abandons an all-reduce that has failed though every worker seems well.
func (s *Schedule) fallBack(now time.Duration) time.Duration {
	if s.pause = min(pauseGrowth*s.pause, longestPause); s.pause == 0 || now > s.retry+longestPause {
		s.pause = firstPause
	}
	s.retry = now + s.pause
	s.void()
	return s.pause
}

// missing notes that a worker has left or timed out, which explains any recent failure.
func (s *Schedule) missing(w *worker) {
	if s.retry, s.pause = 0, 0; s.involves(w) {
		s.void()
	}
}

// void abandons an all-reduce. The round is then finished through the coordinator, where a failure costs only one worker's part.
func (s *Schedule) void() {
	s.voided = true
	s.next()
}

// next starts the attempt that the round now calls for. Until a step has been timed through the coordinator, nothing could be called late.
func (s *Schedule) next() {
	switch {
	case s.need == Step && s.peers && !s.voided && s.ticked >= s.retry && s.slowest() > 0:
		s.start(AllReduce)
	case s.onWorkers:
		s.start(FetchState)
	case s.need == Sync:
		s.start(Central)
		s.left = 0
	default:
		if s.start(Central); s.need == Step {
			s.Forget()
		}
	}
}

func (s *Schedule) start(mode Mode) {
	for _, w := range s.workers {
		if w.task != nil && w.joined == s.attempt {
			s.aborts = append(s.aborts, w)
		}
	}
	s.attempt, s.mode, s.left = s.attempt+1, mode, len(s.counted)
	clear(s.counted)
}

// assignAllReduce waits until every owner is idle, and then gives each its shards at once.
func (s *Schedule) assignAllReduce(assignments []Assignment, now time.Duration) []Assignment {
	if slices.ContainsFunc(s.workers, s.involves) || slices.ContainsFunc(s.owners, func(w *worker) bool { return w == nil || w.task != nil }) {
		return assignments
	}
	if s.onWorkers && slices.ContainsFunc(s.owners, func(w *worker) bool { return !w.holds }) {
		s.start(FetchState)
		return s.assignFetchState(assignments, now)
	}
	first := len(assignments)
	assignments = s.assignShards(assignments, now)
	peers := make([]ID, len(assignments)-first)
	for i := first; i < len(assignments); i++ {
		w := s.find(assignments[i].Worker)
		peers[i-first], assignments[i].Peers = w.id, peers
		assignments[i].Lacks, w.holds, w.joined = !w.holds, true, s.attempt
	}
	return assignments
}

// assignFetchState asks one holder at a time. Holders that are absent are waited for only while nobody else could work.
func (s *Schedule) assignFetchState(assignments []Assignment, now time.Duration) []Assignment {
	holders := slices.DeleteFunc(slices.Clone(s.workers), func(w *worker) bool { return !w.holds })
	present := slices.DeleteFunc(slices.Clone(holders), func(w *worker) bool { return w.absent })
	if len(holders) == 0 || len(present) == 0 && s.Present() > 0 {
		s.GiveUp()
		return assignments
	}
	idle := slices.IndexFunc(present, func(w *worker) bool { return w.task == nil })
	if idle < 0 || slices.ContainsFunc(present, func(w *worker) bool { return s.canCount(w.task) }) {
		return assignments
	}
	present[idle].task = &task{attempt: s.attempt, mode: FetchState, sent: now}
	return append(assignments, Assignment{Worker: present[idle].id, Mode: FetchState})
}

// succeed follows the answer that completes an attempt.
func (s *Schedule) succeed() {
	switch s.mode {
	case FetchState:
		s.onWorkers = false
		s.next()
	case AllReduce:
		s.onWorkers = true
		for _, w := range s.workers {
			w.holds = w.joined == s.attempt
		}
	case Central, Abort:
	}
}
