package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// A task is one fit's stay in one place. It is the watcher of its [exchange.FitTask], and all its fields are under auto's lock.
type task struct {
	*exchange.FitTask
	auto     *auto
	owner    *placed
	place    placement.Place
	cancel   context.CancelFunc
	standsIn bool // it runs here, for now

	reached       int       // the step that it last told of
	heard         time.Time // when it did so, or began
	lost          bool      // its workers have gone or are absent
	rowsPerSecond float64
}

func (a *auto) start(f *placed) {
	own := *f.Fit
	own.Snapshot, own.Ahead = &fit.Snapshot{State: a.NewState(f.Member, nn.NewVector[float32](len(f.Weights)))}, 0
	own.Set(f.Snapshot)
	ctx, cancel := context.WithCancel(context.Background())
	t := &task{FitTask: exchange.NewFitTask(&own, max(f.plan.Threads, 1)), auto: a, owner: f, place: f.plan.Place, cancel: cancel, reached: f.Step, heard: time.Now()}
	t.Validation, t.Watcher, t.SnapshotEvery = a.validation, t, a.snapshotEvery(t)
	f.task, a.tasks = t, append(a.tasks, t)
	run := a.hosts.prepare(t)
	go func() {
		err := run(ctx)
		a.mu.Lock()
		defer a.mu.Unlock()
		if t.present() {
			a.fail(err)
			t.noteLoss()
		}
		t.abandon()
		a.tasks = slices.DeleteFunc(a.tasks, func(other *task) bool { return other == t })
		a.signal()
	}()
}

// snapshotEvery is a second, or less for frequent checkpoints, or more if snapshots would take over a quarter of the coordinator's link.
// A group's can be further apart, since it loses steps only with its last worker, and stands still for each.
func (a *auto) snapshotEvery(t *task) time.Duration {
	if len(t.place.Workers) > 1 {
		return a.CheckpointEvery / 2
	}
	bytes := 0.0
	for _, f := range a.fits {
		if len(f.plan.Workers) == 1 {
			bytes += f.plan.SnapshotBytes
		}
	}
	return max(min(a.CheckpointEvery, time.Second), seconds(4*bytes/a.costs.Link().BytesPerSecond))
}

func seconds(s float64) time.Duration { return time.Duration(min(s, 1e9) * float64(time.Second)) }

// present reports whether the fit still follows this task.
func (t *task) present() bool { return t.owner.task == t }

// blocks reports whether a place must wait for the task's end, since a worker is in one group at a time.
func (t *task) blocks(place placement.Place) bool {
	return len(t.place.Workers) > 1 && len(place.Workers) > 1 && slices.ContainsFunc(place.Workers, func(id placement.ID) bool { return slices.Contains(t.place.Workers, id) })
}

// noteLoss starts the fit's stall: now if its workers have gone, and when they were last heard if they have fallen silent.
func (t *task) noteLoss() {
	if t.lost {
		return
	}
	t.lost, t.owner.stalledSince = true, time.Now()
	if time.Since(t.heard) > placement.Silence/2 {
		t.owner.stalledSince = t.heard
	}
}

// abandon leaves the fit at its latest snapshot.
func (t *task) abandon() {
	if t.cancel(); t.present() {
		t.owner.task, t.owner.Ahead = nil, 0
	}
}

// Progress is for [exchange.Watcher].
func (t *task) Progress(p *exchange.Progress) {
	a, f := t.auto, t.owner
	a.mu.Lock()
	defer a.mu.Unlock()
	if !t.present() {
		return
	}
	t.heard, t.lost, a.longest = time.Now(), false, max(a.longest, p.Longest)
	a.endStall(f)
	if n := len(p.Reports); n > 0 {
		t.reached = p.Reports[n-1].Step
	}
	f.Ahead, f.plan.Steps = max(t.reached-f.Step, 0), float64(max(p.StepsLeft, 1))
	if p.Rows > 0 && p.Took > 0 && !t.standsIn && a.complete(t.place) {
		place := t.place
		place.Threads, t.rowsPerSecond = p.Threads, float64(p.Rows)/p.Took.Seconds()
		a.costs.Note(&f.plan, place, a.workers, float64(p.Rows)/float64(f.Plan.Batch), p.Took.Seconds(), time.Since(a.began))
		if !place.Moved(f.plan.Place) {
			f.plan.Timed += p.Took
		}
	}
	a.fail(a.observe(p.Reports))
}

// complete reports whether all of a place's workers are present.
func (a *auto) complete(place placement.Place) bool {
	return !slices.ContainsFunc(place.Workers, func(id placement.ID) bool {
		return !slices.ContainsFunc(a.workers, func(w placement.Worker) bool { return w.ID == id })
	})
}

// Snapshot is for [exchange.Watcher].
func (t *task) Snapshot(s *fit.Snapshot, last bool) {
	a, f := t.auto, t.owner
	a.mu.Lock()
	defer a.mu.Unlock()
	if !t.present() {
		return
	}
	if s.Step > f.Step {
		a.hosts.advanced()
	}
	f.Set(s)
	if t.heard, f.Ahead = time.Now(), max(t.reached-f.Step, 0); last {
		f.task, f.Ahead = nil, 0
		t.Resize(0) // so that its threads count as free
		a.signal()
	}
	a.fail(a.observe(nil))
}
