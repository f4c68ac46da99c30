package coordinator

import (
	"github.com/lockstep-train/lockstep/internal/pages"
	"github.com/lockstep-train/lockstep/nn"
)

// A snapshot is one round's weights, each member's in turn. Training moves on while a slow worker is still being sent them.
type snapshot struct {
	round   int
	weights []float32
	users   int // who are being sent it
}

// snapshots shares one copy of a round's weights among all who are sent them.
type snapshots struct {
	size   int // of all members
	latest *snapshot
}

// take returns a snapshot of the states. Its memory serves a later round if it
// has no users by then, and is otherwise left to the collector.
func (s *snapshots) take(round int, states []*nn.State) *snapshot {
	if s.latest == nil || s.latest.round != round {
		if s.latest == nil || s.latest.users > 0 {
			s.latest = &snapshot{weights: pages.Make[float32](s.size)}
		}
		s.latest.round, s.latest.weights = round, s.latest.weights[:0]
		for _, state := range states {
			s.latest.weights = append(s.latest.weights, state.Weights...)
		}
	}
	s.latest.users++
	return s.latest
}
