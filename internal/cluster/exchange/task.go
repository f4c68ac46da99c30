package exchange

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// A FitTask is the training of one fit in one place, until the fit ends or the task is stopped. That place
// is some threads of this process, a worker, or a group of workers. The task's last act is a snapshot.
type FitTask struct {
	Fit           *fit.Fit // the task's own copy
	Validation    *fit.Validation
	SnapshotEvery time.Duration
	Watcher       Watcher
	Benchmark     bool // it only times a worker, which fetches no more rows than its steps take

	threads atomic.Int32
	resized chan struct{}
}

// A Watcher is told how a task is going, on the task's goroutine. What it is given is valid until it returns.
type Watcher interface {
	Progress(*Progress)
	Snapshot(s *fit.Snapshot, last bool)
}

// Progress is what a task has done since it last said.
type Progress struct {
	Reports   []fit.Report
	StepsLeft int           // as early stopping guesses
	Longest   time.Duration // of those steps and validations

	// These measure its speed. They leave out validations, an epoch's short last step, and steps that waited for rows or for the task's start.
	Threads, Rows int
	Took          time.Duration
}

const (
	// progressEvery lets a fit move soon after it should, and costs a worker little.
	progressEvery = 50 * time.Millisecond

	// trainingPerSnapshot is the time that a task trains for each second that it pauses for a snapshot.
	trainingPerSnapshot = 40

	// warmSteps make room, and in a group send the state and make connections.
	warmSteps = 2
)

// NewFitTask returns a task with some threads. A group takes all its workers' threads, whatever the number is.
func NewFitTask(f *fit.Fit, threads int) *FitTask {
	t := &FitTask{Fit: f, resized: make(chan struct{}, 1)}
	t.threads.Store(int32(threads))
	return t
}

// Threads returns those that the task is to have, or 0 once it is to stop.
func (t *FitTask) Threads() int { return int(t.threads.Load()) }

// Resize changes the threads after the present step. At 0 the task stops, for good. It is for any goroutine.
func (t *FitTask) Resize(threads int) {
	for old := t.threads.Load(); !t.threads.CompareAndSwap(max(old, 1), int32(threads)); old = t.threads.Load() {
		if old == 0 {
			return
		}
	}
	select {
	case t.resized <- struct{}{}:
	default:
	}
}

var errResized = errors.New("the task has been resized")

// follow trains the fit through an exchange until it ends, or the task no longer has so many threads.
// undisturbed returns the part of the time since a step began that tells of its speed, or 0.
func (t *FitTask) follow(ctx context.Context, x fit.Exchange, threads int, undisturbed func(began time.Time) time.Duration) error {
	p, steps, began := &Progress{Threads: threads}, 0, time.Now()
	progressDue, snapshotDue := began, began.Add(t.SnapshotEvery)
	tell := func() {
		p.StepsLeft = t.Validation.StepsLeft(t.Fit)
		t.Watcher.Progress(p)
		*p = Progress{Reports: p.Reports[:0], Threads: threads}
	}
	err := fit.Train(ctx, []*fit.Fit{t.Fit}, x, t.Validation, func(reports []fit.Report) (err error) {
		now, took := time.Now(), undisturbed(began)
		p.Reports, p.Longest = append(p.Reports, reports...), max(p.Longest, now.Sub(began))
		if len(reports) > 0 && reports[0].Rows > 0 {
			if steps++; steps > warmSteps && took > 0 && reports[0].Rows >= t.Fit.Plan.Batch {
				p.Rows, p.Took = p.Rows+reports[0].Rows, p.Took+took
			}
		}
		switch began = now; {
		case t.Threads() != threads:
			return errResized
		case now.After(snapshotDue):
			tell()
			if err = x.Sync(ctx); err == nil {
				t.Watcher.Snapshot(t.Fit.Snapshot, false)
			}
			began = time.Now()
			snapshotDue = began.Add(max(t.SnapshotEvery, trainingPerSnapshot*began.Sub(now)))
		case now.After(progressDue):
			tell()
			began, progressDue = time.Now(), now.Add(progressEvery)
		}
		return err
	})
	if tell(); errors.Is(err, errResized) {
		return x.Sync(ctx)
	}
	return err
}

// OnThreads carries the task out in this process.
func (t *FitTask) OnThreads(ctx context.Context, l *Local) error {
	for threads := t.Threads(); threads > 0 && !t.Fit.Finished(t.Validation); threads = t.Threads() {
		cpu, _ := nn.NewCPU(threads, l.kernels) // the set is known to run
		p := l.on(cpu)
		err := t.follow(ctx, l.job.exchange(p.ensemble, p), threads, func(began time.Time) (took time.Duration) {
			took, p.waited = time.Since(began)-p.waited, 0
			return took
		})
		if cpu.Close(); err != nil {
			return err
		}
	}
	t.Watcher.Snapshot(t.Fit.Snapshot, true)
	return nil
}

// OnGroup carries the task out on some workers that split each batch. Any update of the weights here has some threads of this process.
func (t *FitTask) OnGroup(ctx context.Context, l *Local, c *group.Cluster, workers []*group.Worker, allReduce bool, threads int) error {
	cpu, _ := nn.NewCPU(threads, l.kernels) // the set is known to run
	defer cpu.Close()
	x := NewShared(l.job, cpu, c, workers, allReduce)
	defer x.Disband()
	err := t.follow(ctx, x, max(t.Threads(), 1), func(began time.Time) time.Duration {
		if c.SentRows(began) {
			return 0
		}
		return time.Since(began)
	})
	if err == nil {
		t.Watcher.Snapshot(t.Fit.Snapshot, true)
	}
	return err
}
