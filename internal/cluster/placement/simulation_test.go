package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A simulated worker answers its assignment at due, unless it is frozen until later, or is waiting for its group.
type simulated struct {
	id          ID
	perShard    time.Duration
	task        *Assignment
	attempt     int
	group       []*simulated
	aborted     bool
	due, thawed time.Duration
	sent        int           // the latest attempt whose values it has given its group
	cutOff      time.Duration // until when it cannot reach its peers
	dead        bool
	state       int // the steps behind the weights that it holds, or -1
}

// A simulation is a coordinator and its workers. A state is only its count of steps.
type simulation struct {
	*Schedule
	t        *testing.T
	r        *rand.Rand
	seed     uint64
	now      time.Duration
	workers  []*simulated
	lastID   ID
	failures int

	step, home int           // of the present state, and of the coordinator's copy
	counts     map[int][]int // by attempt and shard
	seen       map[string]int
}

func (s *simulation) require(ok bool, format string, args ...any) {
	if !ok {
		s.t.Helper()
		s.t.Fatalf("seed %d, at %v: %s", s.seed, s.now, fmt.Sprintf(format, args...))
	}
}

func (s *simulation) join() {
	s.lastID++
	s.workers = append(s.workers, &simulated{id: s.lastID, perShard: time.Duration(1+s.r.IntN(60)) * ms, state: -1})
	s.Join(s.lastID, s.now)
}

func (s *simulation) misfortune() {
	if len(s.workers) == 0 && s.r.IntN(5) == 0 {
		s.join()
	}
	if len(s.workers) == 0 || s.failures == 0 || s.r.IntN(4) > 0 {
		return
	}
	s.failures--
	switch i := s.r.IntN(len(s.workers)); s.r.IntN(6) {
	case 0:
		s.workers[i].dead = true
		s.Leave(s.workers[i].id)
		s.workers = slices.Delete(s.workers, i, i+1)
	case 1, 4:
		s.workers[i].thawed = s.now + time.Duration(s.r.IntN(1500))*ms
	case 2:
		s.workers[i].due += time.Duration(s.r.IntN(6000)) * ms
	case 3:
		s.join()
	case 5:
		s.workers[i].cutOff = s.now + time.Duration(s.r.IntN(40))*time.Second
	}
}

// act lets a worker beat, and answer if it can.
func (s *simulation) act(w *simulated) {
	if s.Heard(w.id, s.now); w.task == nil || s.now < w.due {
		return
	}
	if w.task.Mode == AllReduce {
		if s.now >= w.cutOff {
			w.sent = w.attempt
		}
		if slices.ContainsFunc(w.group, func(peer *simulated) bool { return peer.sent < w.attempt }) {
			// A broken connection is noticed only sometimes, and a silent one never.
			if w.aborted || s.r.IntN(30) == 0 && slices.ContainsFunc(w.group, func(peer *simulated) bool { return peer.dead || s.now < peer.cutOff }) {
				w.task = nil
				s.seen["failures"] += int(min(s.Fail(w.id, s.now), 1))
			}
			return
		}
	}
	task := w.task
	switch w.task = nil; {
	case !s.Answer(w.id, w.perShard*time.Duration(len(task.Shards)), s.now):
		s.seen["duplicates"]++
	case task.Mode == FetchState:
		s.require(w.state == s.step, "worker %d fetches step %d, not %d", w.id, w.state, s.step)
		s.home = w.state
		s.seen["fetches"]++
	default:
		for _, shard := range task.Shards {
			s.counts[w.attempt][shard]++
		}
	}
}

func (s *simulation) assign() {
	assignments := s.Assign(s.now)
	attempt, _ := s.Attempt()
	if s.counts[attempt] == nil {
		s.counts[attempt] = make([]int, len(s.owners))
	}
	var group []*simulated
	for _, a := range assignments {
		w := s.workers[slices.IndexFunc(s.workers, func(w *simulated) bool { return w.id == a.Worker })]
		if a.Mode == Abort {
			s.require(w.task != nil && w.task.Mode == AllReduce, "worker %d has nothing to abort", w.id)
			w.aborted = true
			continue
		}
		s.require(w.task == nil, "worker %d has two tasks", w.id)
		s.require(s.home == s.step || a.Mode != Central && !a.Lacks, "worker %d is sent stale weights", w.id)
		if w.task, w.attempt, w.aborted, w.due = &a, attempt, false, s.now+w.perShard*time.Duration(len(a.Shards)); a.Lacks {
			w.state = s.home
		}
		if a.Mode == AllReduce {
			s.require(w.state == s.step, "worker %d computes at step %d, not %d", w.id, w.state, s.step)
			group = append(group, w)
		}
	}
	for _, w := range group {
		w.group = group
	}
}

func (s *simulation) round(need Need) {
	s.Begin(1, need)
	for s.assign(); !s.Done(); s.assign() {
		s.now += 50 * ms
		s.require(s.now < time.Hour, "a round never ends")
		s.misfortune()
		for _, i := range s.r.Perm(len(s.workers)) {
			if w := s.workers[i]; s.now >= w.thawed && !s.Done() {
				s.act(w)
			}
		}
		if _, pause := s.Tick(s.now); pause > 0 {
			s.seen["stalls"]++
		}
	}

	attempt, mode := s.Attempt()
	if s.Lost() {
		s.step = s.home
		s.seen["losses"]++
		return
	}
	s.require(mode == AllReduce && need == Step || s.home == s.step, "the coordinator lacks the state")
	if counts := s.counts[attempt]; need != Sync {
		s.require(slices.Min(counts) == 1 && slices.Max(counts) == 1, "the shards were counted %v times", counts)
	}
	if need != Step {
		return
	}
	if s.step++; mode != AllReduce {
		s.home = s.step
		return
	}
	s.seen["steps together"]++
	for _, w := range s.workers {
		if w.attempt == attempt {
			w.state = s.step
		}
	}
}

// Workers die, freeze, dawdle, join and lose sight of each other at random. Freezing and dawdling
// make duplicates, and the answers then race. Each shard must count once a round, at the right weights.
func TestRandomFailures(t *testing.T) {
	const schedules, steps = 2000, 12
	for peers, wanted := range map[bool][]string{false: {"duplicates"}, true: {"duplicates", "steps together", "fetches", "failures", "stalls", "losses"}} {
		seen := map[string]int{}
		for seed := range uint64(schedules) {
			r := rand.New(rand.NewPCG(seed, 0))
			s := &simulation{Schedule: New(1 + r.IntN(16)), t: t, r: r, seed: seed, failures: r.IntN(60), counts: map[int][]int{}, seen: seen}
			if peers {
				s.AllowAllReduce()
			}
			for range r.IntN(6) {
				s.join()
			}
			for s.step < steps {
				s.round([]Need{Step, Step, Step, Step, Step, Validate, Sync}[r.IntN(7)])
			}
		}
		for _, event := range wanted {
			if seen[event] < schedules/20 {
				t.Errorf("only %d %s in %d schedules: the simulation is too gentle", seen[event], event, schedules)
			}
		}
	}
}
