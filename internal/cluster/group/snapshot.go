package group

import (
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/nn"
)

// A snapshot is one attempt's weights, each member's in turn. Training moves on while a slow worker is still being sent them.
type snapshot struct {
	attempt int
	weights []float32
	users   int // who are being sent it
}

// snapshots shares one copy of an attempt's weights among all who are sent them.
type snapshots struct{ latest *snapshot }

// take returns a snapshot of the vectors. Its memory serves a later attempt if it
// has no users by then, and is otherwise left to the collector.
func (s *snapshots) take(attempt int, vectors [][]float32) *snapshot {
	if s.latest == nil || s.latest.attempt != attempt {
		size := 0
		for _, vector := range vectors {
			size += len(vector)
		}
		if s.latest == nil || s.latest.users > 0 || cap(s.latest.weights) < size {
			s.latest = &snapshot{weights: nn.NewVector[float32](size)}
		}
		s.latest.attempt, s.latest.weights = attempt, transport.Gather(s.latest.weights[:0], vectors)
	}
	s.latest.users++
	return s.latest
}
