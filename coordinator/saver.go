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

// check returns the error of a write that has ended.
func (s *saver) check() error {
	if len(s.writing) == 0 {
		return nil
	}
	return s.wait()
}

// wants reports whether a write is due. The wait starts when one ends, so a slow disk is never written to without pause.
func (s *saver) wants(now time.Time) bool { return s.writing == nil && now.After(s.due) }

func (s *saver) start(c rundir.Checkpoint) {
	s.copy.Set(c.State)
	c.State, s.writing = &s.copy, make(chan error, 1)
	go s.write(c, s.writing)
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
