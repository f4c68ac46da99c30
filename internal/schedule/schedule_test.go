package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

// A story drives a schedule by hand.
type story struct {
	*Schedule
	t   *testing.T
	now time.Duration
}

func tell(t *testing.T, shards int, workers ...ID) *story {
	s := &story{Schedule: New(shards), t: t}
	for _, id := range workers {
		s.Join(id, 0)
	}
	s.Begin(1)
	return s
}

func (s *story) assigns(want string) {
	s.t.Helper()
	if got := fmt.Sprint(s.Assign(s.now)); got != want {
		s.t.Fatalf("at %v: assigned %s, want %s", s.now, got, want)
	}
}

func (s *story) answers(id ID, computing time.Duration, counts bool) {
	s.t.Helper()
	if got := s.Answer(id, computing, s.now); got != counts {
		s.t.Fatalf("at %v: worker %d's answer counts: %v, want %v", s.now, id, got, counts)
	}
}

// passes lets time go by with heartbeats from some workers.
func (s *story) passes(d time.Duration, wantLapses string, beating ...ID) {
	s.t.Helper()
	var lapses []Lapse
	for end := s.now + d; s.now < end; {
		s.now += 50 * ms
		for _, id := range beating {
			s.Heard(id, s.now)
		}
		lapses = append(lapses, s.Tick(s.now)...)
	}
	if got := fmt.Sprint(lapses); got != wantLapses {
		s.t.Fatalf("by %v: lapses %s, want %s", s.now, got, wantLapses)
	}
}

func (s *story) next() {
	s.t.Helper()
	if !s.Done() {
		s.t.Fatalf("at %v: the round is not done", s.now)
	}
	s.Begin(1)
}

func TestADeadWorkersShardsAreRedoneWithinTheRound(t *testing.T) {
	s := tell(t, 6, 1, 2, 3)
	s.assigns("[{1 [0 1]} {2 [2 3]} {3 [4 5]}]")
	s.answers(1, ms, true)
	s.Leave(2)
	s.assigns("[{1 [2]}]")
	s.answers(3, ms, true)
	s.assigns("[{3 [3]}]")
	s.answers(1, ms/2, true)
	s.answers(3, ms/2, true)
	s.next()
	s.assigns("[{1 [0 1 2]} {3 [3 4 5]}]")
}

func TestAFrozenWorkerHoldsUpOneRoundAndReturns(t *testing.T) {
	s := tell(t, 4, 1, 2)
	s.assigns("[{1 [0 1]} {2 [2 3]}]")
	s.answers(1, ms, true)
	s.passes(650*ms, "[{2 has fallen silent}]", 1)
	s.assigns("[{1 [2 3]}]")
	s.answers(1, ms, true)
	s.next()
	s.assigns("[{1 [0 1 2 3]}]")
	s.answers(2, time.Second, false) // it thaws, and answers the old round
	s.assigns("[]")
	s.answers(1, 2*ms, true)
	s.next()
	s.assigns("[{1 [0 1]} {2 [2 3]}]")
}

func TestTenSecondStepsMoveNothing(t *testing.T) {
	s := tell(t, 4, 1, 2)
	for range 3 {
		s.assigns("[{1 [0 1]} {2 [2 3]}]")
		s.passes(9*time.Second, "[]", 1, 2)
		s.answers(1, 9*time.Second, true)
		s.assigns("[]")
		s.passes(time.Second, "[]", 1, 2)
		s.answers(2, 10*time.Second, true)
		s.next()
	}
}

func TestNeitherAShortRoundNorOurOwnPauseMakesAnyoneLate(t *testing.T) {
	s := tell(t, 2, 1, 2)
	s.Begin(0.1)
	s.assigns("[{1 [0]} {2 [1]}]")
	s.passes(50*ms, "[]", 1, 2)
	s.answers(1, ms, true)
	s.answers(2, ms, true)
	s.next()
	s.assigns("[{1 [0]} {2 [1]}]")
	s.passes(10*time.Second, "[]", 1, 2)
	s.answers(1, 10*time.Second, true)
	s.now += time.Hour
	s.passes(200*ms, "[]")
}

func TestAWorkerThatBeatsButNeverAnswersIsLate(t *testing.T) {
	s := tell(t, 2, 1, 2)
	s.assigns("[{1 [0]} {2 [1]}]")
	s.passes(50*ms, "[]", 1, 2)
	s.answers(1, 50*ms, true)
	s.passes(3*time.Second, "[{2 is late with its answer}]", 1, 2)
	s.assigns("[{1 [1]}]")
	s.answers(2, 3*time.Second, true) // whichever comes first counts
	s.answers(1, 50*ms, false)
	s.next()
}

func TestWithNobodyLeftTheRoundWaits(t *testing.T) {
	s := tell(t, 2, 1)
	s.assigns("[{1 [0 1]}]")
	s.Leave(1)
	s.assigns("[]")
	s.Join(2, s.now)
	s.assigns("[{2 [0 1]}]")
}

func TestWorkFollowsSpeed(t *testing.T) {
	s := tell(t, 8, 1, 2)
	s.assigns("[{1 [0 1 2 3]} {2 [4 5 6 7]}]")
	s.answers(1, 4*ms, true)
	s.answers(2, 12*ms, true)
	s.passes(reviewEvery, "[]", 1, 2)
	s.next()
	s.assigns("[{1 [0 1 2 3 6 7]} {2 [4 5]}]")
}

func TestSparesWaitUntilNeeded(t *testing.T) {
	s := tell(t, 1, 1, 2, 3)
	s.assigns("[{1 [0]}]")
	s.Leave(1)
	s.assigns("[{2 [0]}]")
}

// A simulated worker answers its assignment at due, unless it is frozen until later.
type simulated struct {
	id          ID
	perShard    time.Duration
	round       int
	shards      []int
	due, thawed time.Duration
}

// Workers die, freeze, dawdle and join at random. Freezing and dawdling make
// duplicates, and the answers then race. Each shard must count once a round.
func TestRandomFaults(t *testing.T) {
	const schedules, rounds = 3000, 12
	ignored := 0
	for seed := range uint64(schedules) {
		r := rand.New(rand.NewPCG(seed, 0))
		shards, faults := 1+r.IntN(16), r.IntN(60)
		s, now, lastID := New(shards), time.Duration(0), ID(0)
		var workers []*simulated
		join := func() {
			lastID++
			workers = append(workers, &simulated{id: lastID, perShard: time.Duration(1+r.IntN(60)) * ms})
			s.Join(lastID, now)
		}
		for range r.IntN(6) {
			join()
		}

		for round := range rounds {
			counts := make([]int, shards)
			for s.Begin(1); !s.Done(); now += 50 * ms {
				if now > 10*time.Minute {
					t.Fatalf("seed %d: round %d never ends", seed, round)
				}
				if len(workers) == 0 && r.IntN(5) == 0 {
					join()
				} else if len(workers) > 0 && faults > 0 && r.IntN(4) == 0 {
					faults--
					switch i := r.IntN(len(workers)); r.IntN(5) {
					case 0:
						s.Leave(workers[i].id)
						workers = slices.Delete(workers, i, i+1)
					case 1, 4:
						workers[i].thawed = now + time.Duration(r.IntN(1500))*ms
					case 2:
						workers[i].due += time.Duration(r.IntN(6000)) * ms
					case 3:
						join()
					}
				}
				for _, i := range r.Perm(len(workers)) {
					w := workers[i]
					if now < w.thawed {
						continue
					}
					if s.Heard(w.id, now); w.shards == nil || now < w.due {
						continue
					}
					if !s.Answer(w.id, w.perShard*time.Duration(len(w.shards)), now) {
						ignored, w.shards = ignored+1, nil
					} else if w.round != round {
						t.Fatalf("seed %d: an answer to round %d counted in round %d", seed, w.round, round)
					}
					for _, shard := range w.shards {
						counts[shard]++
					}
					w.shards = nil
				}
				s.Tick(now)
				for _, a := range s.Assign(now) {
					w := workers[slices.IndexFunc(workers, func(w *simulated) bool { return w.id == a.Worker })]
					if w.shards != nil {
						t.Fatalf("seed %d: worker %d has two tasks", seed, w.id)
					}
					w.round, w.shards, w.due = round, a.Shards, now+w.perShard*time.Duration(len(a.Shards))
				}
			}
			if slices.Min(counts) != 1 || slices.Max(counts) != 1 {
				t.Fatalf("seed %d: round %d counted its shards %v times", seed, round, counts)
			}
		}
	}
	if ignored < schedules/2 {
		t.Errorf("only %d duplicate answers in %d schedules: the simulation is too gentle", ignored, schedules)
	}
}
