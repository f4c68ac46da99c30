package progress

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Board is where a run posts its status for others to read. The zero Board
// is a run that is Reading. Only Reach is meant to be called at every step.
type Board struct {
	step atomic.Int64 // for events, which need it fresher than the pace has it

	mu        sync.Mutex
	status    Status // but for its history
	timeline  timeline
	unwritten []Event
}

// Status returns a snapshot.
func (b *Board) Status() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.status
	s.Phase, s.History, s.Workers = cmp.Or(s.Phase, Reading), b.timeline.history(), clone(s.Workers)
	s.Fits = clone(s.Fits)
	s.EventCounts = map[EventKind]int{Joined: 0, Left: 0, Lost: 0, TimedOut: 0, Returned: 0}
	maps.Copy(s.EventCounts, b.status.EventCounts)
	if len(s.Workers) == 1 && s.Workers[0].ID == InProcess {
		s.Workers[0].RowsPerSecond = s.RowsPerSecond
	}
	if s.Phase == Training && !slices.ContainsFunc(s.Workers, func(w Worker) bool { return w.State != Absent }) {
		s.Phase = Waiting
	}
	return s
}

// Ready reports whether the data has been read, so that the run has work to give.
func (b *Board) Ready() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return cmp.Or(b.status.Phase, Reading) != Reading
}

// Describe says what the run predicts.
func (b *Board) Describe(target string, synthetic bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status.Target, b.status.Synthetic = target, synthetic
}

// Enter begins a phase.
func (b *Board) Enter(phase Phase) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status.Phase = phase
}

// Resume takes the history from a progress.jsonl.
func (b *Board) Resume(path string) error {
	var c timeline
	err := c.read(path)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timeline = c
	return err
}

// Reach notes the steps that have ended. It takes no lock.
func (b *Board) Reach(step int) { b.step.Store(int64(step)) }

// Post sets the pace, and adds lines to the curves.
func (b *Board) Post(pace Pace, lines ...Line) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status.Pace = pace
	for _, l := range lines {
		b.timeline.add(l)
	}
}

// SetWorkers replaces the list of workers, and keeps the slice.
func (b *Board) SetWorkers(workers ...Worker) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status.Workers = workers
}

// SetFits replaces the list of fits, and keeps the slice.
func (b *Board) SetFits(fits []Fit) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status.Fits = fits
}

// fits is Status().Fits, without the cost of the rest.
func (b *Board) fits() []Fit {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.status.Fits
}

// Note adds an event, and gives it the present time and step.
func (b *Board) Note(e Event) {
	e.Time, e.Step = time.Now().UTC().Truncate(time.Millisecond), int(b.step.Load())
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.status.EventCounts == nil {
		b.status.EventCounts = map[EventKind]int{}
	}
	b.status.EventCounts[e.Kind]++
	b.timeline.events, b.unwritten = latest(b.timeline.events, e), latest(b.unwritten, e)
}

// takeEvents returns those noted since the last call, for progress.jsonl.
func (b *Board) takeEvents() (events []Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	events, b.unwritten = b.unwritten, nil
	return events
}
