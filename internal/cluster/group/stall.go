package group

import (
	"fmt"
	"time"
)

const (
	// failureGrace is how long a run whose last worker has failed waits for another. Those that are running rejoin well within it.
	failureGrace = 5 * time.Second

	// mostLosses is how often one step may lose every worker. A worker that runs out of memory cannot say why it went.
	mostLosses = 5
)

// A stall is what has gone wrong since a step was last taken. It decides when a run without workers stops waiting for them.
type stall struct {
	failure  string        // the latest that a worker reported, or was dropped for
	failedAt time.Duration // of the first
	losses   int           // of the last worker
}

func (s *stall) fail(why string, now time.Duration) {
	if s.failure == "" {
		s.failedAt = now
	}
	s.failure = why
}

// verdict is for a run that has no worker, and is nil while it should wait.
func (s *stall) verdict(now time.Duration) error {
	switch {
	case s.failure != "" && now-s.failedAt > failureGrace:
		return fmt.Errorf("no worker is able to continue the run: %s", s.failure)
	case s.failure == "" && s.losses >= mostLosses:
		return fmt.Errorf("every worker was lost %d times at the same step; their logs may say why, such as too little memory", s.losses)
	}
	return nil
}
