package rundir

import (
	"time"

	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/nn"
)

// A Saver writes checkpoints off the step's path, which pays only for a copy of the state.
type Saver struct {
	dir     *Dir
	members []nn.Member
	every   time.Duration
	due     time.Time // these two are the writer's while there is one
	copy    ensemble.State
	writing chan error // nil unless a write is unaccounted for
}

// NewSaver returns a saver whose first write is due after every.
func (d *Dir) NewSaver(members []nn.Member, every time.Duration) *Saver {
	return &Saver{dir: d, members: members, every: every, due: time.Now().Add(every)}
}

// Check returns the error of a write that has ended.
func (s *Saver) Check() error {
	if len(s.writing) == 0 {
		return nil
	}
	return s.Wait()
}

// Due reports whether a write is due. The wait starts when one ends, so a slow disk is never written to without pause.
func (s *Saver) Due(now time.Time) bool { return s.writing == nil && now.After(s.due) }

// Start begins a write, which must be due.
func (s *Saver) Start(c Checkpoint) {
	s.copy.Set(c.State)
	c.State, s.writing = &s.copy, make(chan error, 1)
	go s.write(c, s.writing)
}

func (s *Saver) write(c Checkpoint, done chan<- error) {
	err := s.dir.Save(s.members, c)
	s.due = time.Now().Add(s.every)
	done <- err
}

// Wait lets a write in progress end.
func (s *Saver) Wait() (err error) {
	if s.writing != nil {
		err, s.writing = <-s.writing, nil
	}
	return err
}
