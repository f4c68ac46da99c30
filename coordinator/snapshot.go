package coordinator

import "github.com/lockstep-train/lockstep/nn"

// A snapshot is one step's weights. Training moves on while a slow worker is still being sent them.
type snapshot struct {
	step    int
	weights []float32
	users   int // who are being sent it
}

// snapshots shares one copy of a step's weights among all who are sent them.
type snapshots struct {
	latest *snapshot
}

// take returns a snapshot of the state. Its memory serves a later step if it
// has no users by then, and is otherwise left to the collector.
func (s *snapshots) take(state *nn.State) *snapshot {
	if s.latest == nil || s.latest.step != state.Step {
		if s.latest == nil || s.latest.users > 0 {
			s.latest = &snapshot{}
		}
		s.latest.step, s.latest.weights = state.Step, append(s.latest.weights[:0], state.Weights...)
	}
	s.latest.users++
	return s.latest
}
