package coordinator

import (
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/memory"
)

// checkMemory refuses networks that cannot fit. It never shrinks them, since the model must not depend on the machine.
func (r *run) checkMemory() error {
	parameters, own, spawned := 0, 0, 0
	for _, m := range r.Members {
		vectors := m.Rule.Vectors()
		if r.validation != nil {
			vectors++ // the best weights
		}
		predictor, _ := m.Bytes(r.cpu.Threads())
		const sum, model = 1, 1
		parameters += m.Parameters()
		own += predictor + 4*m.Size()*(2*vectors+sum+model) // a checkpoint copies the vectors
	}
	if o := r.options; o.Workers == 0 {
		own += r.ComputeBytes(r.cpu.Threads())
	} else if o.Spawn {
		spawned = o.Workers * r.WorkerBytes(max(r.cpu.Threads()/o.Workers, 1))
	}
	err := memory.Check(own, spawned)
	if err == nil {
		return nil
	}
	remedy := "a smaller --hidden"
	if len(r.Members) > 1 {
		remedy = "--recipe quick, fewer --members, " + remedy
	}
	if spawned > own {
		remedy = "fewer --workers, " + remedy
	}
	return fault.Inputf("%s with %s from %s would need %w.\nGive %s, leave columns out with --ignore, or use a larger machine.", console.Count(parameters, "parameter"),
		console.Count(r.Members[0].Inputs(), "input"), console.Count(len(r.binding.Wants()), "column"), err, remedy)
}
