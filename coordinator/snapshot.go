package coordinator

import (
	"sync"
	"sync/atomic"

	"github.com/lockstep-train/lockstep/nn"
)

// A snapshot is one step's weights. Training moves on while a slow worker is still being sent them.
type snapshot struct {
	step    int
	weights []float32
	users   atomic.Int32
	pool    *sync.Pool
}

// release gives up one use. A snapshot that is never released is only not reused.
func (s *snapshot) release() {
	if s.users.Add(-1) == 0 {
		s.pool.Put(s)
	}
}

// snapshots shares one copy of a step's weights among all who are sent them.
type snapshots struct {
	current *snapshot
	pool    sync.Pool
}

// take returns a snapshot of the state for the caller to release.
func (s *snapshots) take(state *nn.State) *snapshot {
	if s.current != nil && s.current.step != state.Step {
		s.current.release()
		s.current = nil
	}
	if s.current == nil {
		if s.current, _ = s.pool.Get().(*snapshot); s.current == nil {
			s.current = &snapshot{pool: &s.pool}
		}
		s.current.step, s.current.weights = state.Step, append(s.current.weights[:0], state.Weights...)
		s.current.users.Store(1)
	}
	s.current.users.Add(1)
	return s.current
}
