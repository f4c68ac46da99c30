// Package team runs short parallel loops without allocating.
package team

import "sync/atomic"

// spins is how often a thread looks for news before it sleeps, some tens of
// microseconds. Waking a sleeper costs more than a small network's whole step.
const spins = 1 << 16

// A Team is the calling goroutine and its helpers. Tasks go to whichever is
// free, so a helper that has lost its core holds up nothing it has not begun.
type Team struct {
	wake []chan struct{} // one for each helper
	done chan struct{}

	// These change only while no task is open or running.
	job   func(thread, task int)
	tasks int

	open, unfinished atomic.Int64
}

// New starts threads-1 helpers, which run until Close.
func New(threads int) *Team {
	t := &Team{done: make(chan struct{}, 1)}
	for thread := 1; thread < threads; thread++ {
		wake := make(chan struct{}, 1)
		t.wake = append(t.wake, wake)
		go t.help(thread, wake)
	}
	return t
}

// Threads counts the helpers and the caller.
func (t *Team) Threads() int { return len(t.wake) + 1 }

// Close ends the helpers.
func (t *Team) Close() {
	for _, wake := range t.wake {
		close(wake)
	}
}

// Run calls job once for each task and returns when all have finished. No two
// calls run at once with the same thread number. Run is for one caller at a time.
func (t *Team) Run(tasks int, job func(thread, task int)) {
	if tasks == 1 || len(t.wake) == 0 {
		for task := range tasks {
			job(0, task)
		}
		return
	}
	t.job, t.tasks = job, tasks
	t.unfinished.Store(int64(tasks))
	t.open.Store(int64(tasks))
	for _, wake := range t.wake[:min(len(t.wake), tasks)] {
		signal(wake)
	}
	t.work(0)
	for spin := 0; t.unfinished.Load() > 0; spin++ {
		if spin > spins {
			<-t.done
		}
	}
}

func (t *Team) help(thread int, wake chan struct{}) {
	for range wake {
		for spin := 0; spin < spins; spin++ {
			if t.open.Load() > 0 {
				t.work(thread)
				spin = 0
			}
		}
	}
}

func (t *Team) work(thread int) {
	for left := t.open.Add(-1); left >= 0; left = t.open.Add(-1) {
		t.job(thread, t.tasks-1-int(left))
		if t.unfinished.Add(-1) == 0 {
			signal(t.done)
		}
	}
}

// signal leaves at most one token. A stale token costs its reader one more look.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
