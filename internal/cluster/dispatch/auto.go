package dispatch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/training/fit"
)

// auto gives each fit a task in the place that the plan has for it, and replaces the task when the plan changes.
// A task trains its own copy of the fit, and the fit itself only ever takes whole snapshots from its present task.
// So it is sound to save at any time, a lost task costs the steps since its last snapshot, and a late one changes nothing.
type auto struct {
	Options
	*exchange.Job
	hosts  hosts
	plan   func([]placement.Fit, []placement.Worker) []placement.Move // that of the costs, except in tests
	local  *exchange.Local
	cached map[int]*cachedLogits // by member
	wake   chan struct{}         // has the plan looked at again

	mu      sync.Mutex // tasks and the observer hold it
	costs   placement.Costs
	workers []placement.Worker // those present at the last plan
	longest time.Duration
	began   time.Time // of the first call of Train

	// These are of the call of Train.
	fits       []*placed // those that are unfinished
	tasks      []*task   // those that have not returned, abandoned or not
	validation *fit.Validation
	observe    fit.Observer
	err        error
}

// hosts are where tasks run: the threads of this process, or a cluster's workers. Its methods are called under auto's lock.
type hosts interface {
	// survey returns those that can be given fits, a channel that is closed when they change, and any reason to give up.
	survey(a *auto) ([]placement.Worker, <-chan struct{}, error)

	// prepare returns the function that carries out a task, without the lock. Its error ends the training.
	prepare(t *task) (run func(context.Context) error)

	// advanced follows a snapshot that has more steps, and announce tells of a move.
	advanced()
	announce(member int, m placement.Move)
}

// A placed fit is one with its part in the plan.
type placed struct {
	*fit.Fit
	plan         placement.Fit
	task         *task     // nil while it has none
	stalledSince time.Time // since when it has taken no step, if that is for a failure
}

const (
	// planEvery is about as often as tasks tell of their progress.
	planEvery = 50 * time.Millisecond

	// stopGrace is how long a coordinator that is stopping waits for the latest snapshots.
	stopGrace = 5 * time.Second
)

func newAuto(o Options, h hosts) *auto {
	a := &auto{Options: o, Job: o.Job, hosts: h, local: exchange.NewLocal(o.Job, o.Shards, o.CPU.Kernels()), costs: placement.Costs{SharedCores: o.SharedCores}, cached: map[int]*cachedLogits{}, wake: make(chan struct{}, 1)}
	a.plan = a.costs.Plan
	return a
}

func (*auto) Sync(context.Context) error   { return nil }
func (*auto) Timings() string              { return "" }
func (a *auto) LongestStep() time.Duration { return a.longest }

func (a *auto) Place(member int) placement.Place {
	for _, f := range a.fits {
		if t := f.task; f.Member == member && t != nil && t.standsIn {
			return placement.Place{Workers: []placement.ID{progress.InProcess}, Threads: max(t.Threads(), 1)}
		} else if f.Member == member {
			return f.plan.Place
		}
	}
	return placement.Place{}
}

func (a *auto) Train(ctx context.Context, fits []*fit.Fit, validation *fit.Validation, observe fit.Observer) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.began = cmp.Or(a.began, time.Now())
	a.fits, a.validation, a.observe, a.err = nil, validation, observe, nil
	for _, f := range fits {
		a.fits = append(a.fits, &placed{Fit: f, plan: Describe(a.Members[f.Member], f, validation)})
	}
	ticker := time.NewTicker(planEvery)
	defer ticker.Stop()
	for {
		if a.retire(); len(a.fits) == 0 {
			return a.err
		}
		workers, changed, err := a.hosts.survey(a)
		a.workers = workers
		if a.fail(cmp.Or(context.Cause(ctx), err)); a.err != nil {
			a.stop(ticker)
			return a.err
		}
		began := time.Now()
		a.replan()
		ticker.Reset(max(planEvery, 20*time.Since(began))) // a plan for hundreds of workers must leave the lock to the tasks
		a.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-a.wake:
		case <-changed:
		case <-ticker.C:
		}
		a.mu.Lock()
	}
}

// retire forgets the fits that have finished.
func (a *auto) retire() {
	a.fits = slices.DeleteFunc(a.fits, func(f *placed) bool {
		finished := f.Finished(a.validation)
		if finished && f.task != nil {
			f.task.abandon()
		}
		if finished {
			a.cacheLogits(f.Fit)
		}
		return finished
	})
}

// fail ends the training with its first error.
func (a *auto) fail(err error) {
	if a.err == nil && err != nil {
		a.err = err
		a.signal()
	}
}

func (a *auto) signal() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// replan asks for the fits' places, and starts, resizes and stops tasks to match.
func (a *auto) replan() {
	for _, f := range a.fits {
		if t := f.task; t != nil && len(f.plan.Workers) == 0 && t.Threads() > 0 && a.reachable(t) {
			f.plan.Place = t.place // its worker is back, and nobody else has taken the fit
		}
	}
	a.costs.Expire(a.workers, time.Since(a.began))
	moves := a.plan(a.plans(), a.workers)
	for _, m := range moves {
		f := a.fits[m.Fit]
		if m.To.Moved(f.plan.Place) {
			a.hosts.announce(f.Member, m)
		}
		f.plan.MoveTo(m.To)
	}
	tasks := len(a.tasks)
	for _, f := range a.fits {
		a.follow(f)
	}
	if len(moves) > 0 || len(a.tasks) > tasks {
		a.fail(a.observe(nil))
	}
}

func (a *auto) plans() (plans []placement.Fit) {
	for _, f := range a.fits {
		plans = append(plans, f.plan)
	}
	return plans
}

// follow brings a fit's task into line with its place.
func (a *auto) follow(f *placed) {
	place := f.plan.Place
	switch t := f.task; {
	case t == nil:
	case !a.reachable(t):
		if t.noteLoss(); len(place.Workers) > 0 {
			t.abandon()
		}
	case place.Moved(t.place):
		t.Resize(0)
	case place.Threads != t.place.Threads && !t.standsIn:
		t.place.Threads = place.Threads
		t.Resize(place.Threads)
	}
	if len(place.Workers) == 0 && len(a.workers) > 0 { // from here on it only waits its turn
		a.endStall(f)
	}
	if f.task == nil && len(place.Workers) > 0 && !slices.ContainsFunc(a.tasks, func(t *task) bool { return t.blocks(place) }) {
		a.start(f)
	}
}

// endStall counts the time that a failure has held a fit up as one step's.
func (a *auto) endStall(f *placed) {
	if !f.stalledSince.IsZero() {
		a.longest, f.stalledSince = max(a.longest, time.Since(f.stalledSince)), time.Time{}
	}
}

// reachable reports whether any of a task's workers is present.
func (a *auto) reachable(t *task) bool {
	return slices.ContainsFunc(a.workers, func(w placement.Worker) bool { return slices.Contains(t.place.Workers, w.ID) })
}

// stop gathers the latest snapshots from the tasks that still answer.
func (a *auto) stop(ticker *time.Ticker) {
	for began, waiting := time.Now(), true; waiting; {
		waiting = false
		for _, f := range a.fits {
			if f.plan.Place = (placement.Place{}); f.task != nil && a.reachable(f.task) && time.Since(began) < stopGrace {
				waiting = true
				f.task.Resize(0)
			} else if f.task != nil {
				f.task.abandon()
			}
		}
		if waiting {
			a.mu.Unlock()
			select {
			case <-a.wake:
			case <-ticker.C:
			}
			a.mu.Lock()
			a.workers, _, _ = a.hosts.survey(a)
		}
	}
}
