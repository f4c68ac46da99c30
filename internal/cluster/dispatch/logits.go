package dispatch

import (
	"context"
	"slices"

	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// cachedLogits are the validation logits of a fit's best weights. The ensemble will ask
// for them once every fit has ended, so they are computed while the others still train.
type cachedLogits struct {
	weights, logits []float32
	done            chan struct{}
}

// cacheLogits starts on those of a fit that has just ended its search.
func (a *auto) cacheLogits(f *fit.Fit) {
	if a.validation == nil || f.Diverged || f.BestStep == 0 {
		return
	}
	e, member := &cachedLogits{weights: f.Best, done: make(chan struct{})}, f.Member
	a.cached[member] = e
	go func() {
		defer close(e.done)
		cpu, _ := nn.NewCPU(1, a.CPU.Kernels())                                                       // the set is known to run, and one thread starts no goroutine
		logits, _ := a.local.Logits(context.Background(), cpu, []int{member}, [][]float32{e.weights}) // every shard is here
		e.logits = logits[0]
	}()
}

func (a *auto) Logits(ctx context.Context, members []int, weights [][]float32) (all [][]float32, err error) {
	defer clear(a.cached)
	for i, member := range members {
		if e := a.cached[member]; e != nil && slices.Equal(e.weights, weights[i]) {
			<-e.done
			all = append(all, e.logits)
			continue
		}
		logits, err := a.local.Logits(ctx, a.CPU, members[i:i+1], weights[i:i+1])
		if err != nil {
			return nil, err
		}
		all = append(all, logits[0])
	}
	return all, nil
}
