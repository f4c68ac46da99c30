// Package coordinator runs a training job: it shards the rows, has workers
// compute each step's gradient, updates the weights, checkpoints and scores.
package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/course"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/gossip"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/s3"
	"github.com/lockstep-train/lockstep/internal/sample"
	"github.com/lockstep-train/lockstep/internal/watch"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// A run is a job with the means to carry it out.
type run struct {
	*job
	options *Options
	dir     *rundir.Dir
	cpu     *nn.CPU
	log     *console.Console
	course  *course.Course
	timing  rundir.Timing
	outcome *outcome // nil unless this process has finished the run
	board   watch.Board
	store   s3.Store // of --upload
}

// Run trains, resumes or reports the run that the options describe, and writes its scores to out.
// If ctx ends first, it saves a checkpoint and returns the context's cause.
func Run(ctx context.Context, o *Options, out io.Writer, log *console.Console) (err error) {
	log.Format = o.LogFormat
	watch.CaptureGRPC(log)
	if err := o.check(); err != nil {
		return err
	}
	r := &run{options: o, log: log}
	if r.cpu, err = o.CPU.Start(); err != nil {
		return err
	}
	defer r.cpu.Close()
	if err := r.cpu.Check(o.Settings.Objective.Precision); err != nil && (o.Workers == 0 || o.Spawn) {
		return fault.Inputf("--precision: %w", err)
	}
	defer keepHeapSmall()()
	if err := r.tryUpload(ctx); err != nil {
		return err
	}

	var workers crew = &local{cpu: r.cpu, log: log}
	if o.Workers == 0 && o.Listen != (gossip.Address{}) {
		log.Printf("No cluster port opens, since --listen has no effect without --workers.")
	} else if o.Workers > 0 {
		if workers, err = listen(ctx, o, r.cpu, log); err != nil {
			return err
		}
	}
	defer func() { workers.close(err) }()

	r.board.Describe(o.Settings.Target, o.Data == "")
	closeDashboard, err := r.openDashboard()
	if err != nil {
		return err
	}
	defer closeDashboard()

	if r.job, err = interruptibly(ctx, func() (*job, error) { return prepare(o, log) }); err != nil {
		return err
	}
	r.board.Describe(o.Settings.Target, o.Data == "") // reading settles its spelling
	if r.dir, err = r.openDirectory(ctx, r.path); err != nil {
		return err
	}
	defer r.dir.Close()
	log.Printf("Run directory: %s", r.path)

	if r.finished() {
		log.Printf("This run has already finished; --overwrite trains it again.")
	} else if err := r.carryOut(ctx, workers); err != nil {
		return err
	}
	r.board.Enter(watch.Done)
	return r.deliver(ctx, out)
}

// finished reports whether the results are there and sound. If not, the last checkpoint gives them again.
func (r *run) finished() bool {
	if !r.dir.Finished() {
		return false
	}
	_, err := model.Load(r.dir.File(rundir.Model))
	if err != nil {
		r.log.Printf("%v. It will be written again.", err)
	}
	return err == nil
}

// interruptibly abandons f, which may be blocked on a file, when ctx ends.
func interruptibly(ctx context.Context, f func() (*job, error)) (*job, error) {
	var j *job
	done := make(chan error, 1)
	go func() {
		var err error
		j, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return j, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// carryOut takes the run from its last checkpoint, or its start, to its results.
func (r *run) carryOut(ctx context.Context, workers crew) (err error) {
	if err := r.checkMemory(); err != nil {
		return err
	}
	if r.options.Data == "" {
		if err := r.dir.Add(sample.File, sample.CSV(sample.Rows)); err != nil {
			return err
		}
	}
	if r.dir.Replacing() {
		r.log.Printf("The run that is there stays until this one is complete.")
	}
	if r.course, err = course.New(r.Run, r.settings, r.validation, r.cpu); err != nil {
		return err
	}
	saved, err := r.dir.Latest(r.Members, r.checkpoint(), func(path string, why error) {
		r.log.Printf("Passing over the checkpoint %s: %v.", path, why)
	})
	if err != nil {
		return err
	}
	needed := r.options.Workers
	step, steps := r.course.Progress()
	if saved.State != r.course.State {
		r.course.State, r.timing = saved.State, saved.Timing
		step, steps = r.course.Progress()
		r.log.Printf("Resuming after step %d of %d.", step, steps)
		if err := r.board.Resume(r.dir.File(rundir.Progress), step); err != nil {
			return err
		}
		if needed = 1; r.course.Next() == nil {
			needed = 0
		}
	}
	r.board.Reach(step)
	r.board.Post(watch.Pace{Step: step, Steps: steps})
	r.board.Enter(watch.Waiting)
	workers.showOn(&r.board)
	if err := workers.gather(ctx, r.job, needed); err != nil {
		return err
	}
	if err := r.dir.Begin(); err != nil {
		return err
	}

	r.board.Enter(watch.Training)
	if err = r.train(ctx, workers); err == nil {
		r.board.Enter(watch.Finishing)
		err = r.finish()
	}
	if errors.Is(err, nn.ErrDiverged) {
		// A resume would diverge at the same step, so the directory is left free for other options.
		return errors.Join(fmt.Errorf("training diverged after %s: %w.\nNo model was written. %s", console.Count(r.course.Step(), "step"), err, r.remedy()), r.dir.Clear())
	}
	return err
}

// remedy names the likeliest causes of a divergence.
func (r *run) remedy() string {
	advice := fmt.Sprintf("The steps were too large: lower --lr from %g", r.settings.Rate)
	switch {
	case r.course.Step() == 0 && r.Replicas > 0: // they may have taken many steps before their first averaging
		advice += fmt.Sprintf(", or --init-scale from %g", r.settings.Init.Scale)
	case r.course.Step() == 0:
		advice = fmt.Sprintf("The first weights or the inputs are too large: lower --init-scale from %g", r.settings.Init.Scale)
	case r.settings.Rate*r.settings.Rule.WeightDecay > 1:
		advice += fmt.Sprintf(", or --weight-decay from %g", r.settings.Rule.WeightDecay)
	}
	if r.course.Step() > 0 && r.settings.OuterRate > 1 {
		advice += fmt.Sprintf(", or --outer-lr from %g", r.settings.OuterRate)
	}
	if r.settings.Features.Scale == "none" {
		advice += ", or scale the numbers with --scale standard"
	}
	if r.settings.Rule.Summed {
		advice += ", or use --reduction mean"
	}
	return advice + "."
}
