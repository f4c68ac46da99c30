package coordinator

import (
	"time"

	"github.com/lockstep-train/lockstep/internal/course"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/nn"
)

// A saver writes checkpoints off the step's path, which pays only for a copy of the state.
type saver struct {
	dir     *rundir.Dir
	members []nn.Member
	every   time.Duration
	due     time.Time // these two are the writer's while there is one
	copy    course.State
	writing chan error // nil unless a write is unaccounted for
}

func newSaver(dir *rundir.Dir, members []nn.Member, every time.Duration) *saver {
	return &saver{dir: dir, members: members, every: every, due: time.Now().Add(every)}
}

// offer starts a write if one is due, and returns the error of the last. The
// wait starts when a write ends, so a slow disk is never written to without pause.
func (s *saver) offer(c rundir.Checkpoint, now time.Time) error {
	if len(s.writing) > 0 {
		if err := s.wait(); err != nil {
			return err
		}
	}
	if s.writing == nil && now.After(s.due) {
		s.copy.Set(c.State)
		c.State, s.writing = &s.copy, make(chan error, 1)
		go s.write(c, s.writing)
	}
	return nil
}

func (s *saver) write(c rundir.Checkpoint, done chan<- error) {
	err := s.dir.Save(s.members, c)
	s.due = time.Now().Add(s.every)
	done <- err
}

// wait lets a write in progress end.
func (s *saver) wait() (err error) {
	if s.writing != nil {
		err, s.writing = <-s.writing, nil
	}
	return err
}
