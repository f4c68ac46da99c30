package placement

import (
	"fmt"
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
	s.Begin(1, Step)
	return s
}

func (s *story) assigns(want string) {
	s.t.Helper()
	var given []any
	for _, a := range s.Assign(s.now) {
		given = append(given, fmt.Sprintf("{%d %v}", a.Worker, a.Shards))
	}
	if got := fmt.Sprint(given); got != want {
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
func (s *story) passes(d time.Duration, wantTimeouts string, beating ...ID) {
	s.t.Helper()
	var timeouts []Timeout
	for end := s.now + d; s.now < end; {
		s.now += 50 * ms
		for _, id := range beating {
			s.Heard(id, s.now)
		}
		timedOut, _ := s.Tick(s.now)
		timeouts = append(timeouts, timedOut...)
	}
	if got := fmt.Sprint(timeouts); got != wantTimeouts {
		s.t.Fatalf("by %v: timeouts %s, want %s", s.now, got, wantTimeouts)
	}
}

func (s *story) next() {
	s.t.Helper()
	if !s.Done() {
		s.t.Fatalf("at %v: the round is not done", s.now)
	}
	s.Begin(1, Step)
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
	s.Begin(0.1, Step)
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
