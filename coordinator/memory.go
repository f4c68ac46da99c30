package coordinator

import (
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/worker"
)

// checkMemory refuses networks that cannot fit. It never shrinks them, since the model must not depend on the machine.
func (r *run) checkMemory() error {
	parameters, own, spawned := 0, 0, 0
	for _, m := range r.job.Members {
		vectors := m.Rule.Vectors()
		if r.job.Validation != nil {
			vectors++ // the best weights
		}
		predictor, _ := m.Bytes(r.cpu.Threads())
		const sum, model = 1, 1
		parameters += m.Parameters()
		own += predictor + 4*m.Size()*(2*vectors+sum+model) // a checkpoint copies the vectors
	}
	if o := r.Options; o.Workers == 0 {
		own += r.job.WorkerBytes(r.cpu.Threads())
	} else if o.Spawn {
		spawned = o.Workers * r.job.WorkerBytes(r.spawnedThreads())
	}
	err := worker.CheckMemory(own, spawned)
	if err == nil {
		return nil
	}
	remedy := "a smaller --hidden"
	if len(r.job.Members) > 1 {
		remedy = "--recipe quick, fewer --members, " + remedy
	}
	if spawned > own {
		remedy = "fewer --workers, " + remedy
	}
	return inputerr.Errorf("%s with %s from %s would need %w.\nGive %s, leave columns out with --ignore, or use a larger machine.", phrase.Count(parameters, "parameter"),
		phrase.Count(r.job.Members[0].Inputs(), "input"), phrase.Count(len(r.job.Binding.Wants()), "column"), err, remedy)
}
