package infer

import (
	"runtime"
	"sync"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/nn"
)

// sharedRows is the most that share a pass. The kernels take rows 16 at a time, so 16 cost what one does.
const sharedRows = 64

// A ride is one pass of the networks for the rows of several callers. No row's outputs depend on another's.
type ride struct {
	examples    nn.Examples
	predictions []float64
	err         error
	driving     sync.WaitGroup
}

var encoders = sync.Pool{New: func() any { return new(Encoder) }}

// share predicts a few rows with whichever others are about. There is no timer: the first caller only
// lets the goroutines that are ready run before it, so an idle pool answers at once and a busy one fills its rides.
// It reports false if some row, which may be another caller's, has overflowed.
func (p *Pool) share(predictions []float64, b *features.Binding, first, end int) ([]float64, bool) {
	encoder := encoders.Get().(*Encoder)
	own := encoder.encodeRun(b, first, end)
	p.mu.Lock()
	r := p.boarding
	driver := r == nil || r.examples.Len()+own.Len() > sharedRows
	if driver {
		r = &ride{examples: nn.Examples{Layout: p.Layout}}
		r.driving.Add(1)
		p.boarding = r
	}
	seat := r.examples.Len()
	r.examples.Cells = append(r.examples.Cells, own.Cells...)
	p.mu.Unlock()
	encoders.Put(encoder)

	if driver {
		p.drive(r)
	}
	if r.driving.Wait(); r.err != nil {
		return predictions, false
	}
	outputs := p.Target.Outputs()
	return append(predictions, r.predictions[seat*outputs:][:(end-first)*outputs]...), true
}

func (p *Pool) drive(r *ride) {
	defer r.driving.Done()
	runtime.Gosched()
	s := p.borrow()
	defer p.giveBack(s)
	p.mu.Lock()
	if p.boarding == r {
		p.boarding = nil
	}
	p.mu.Unlock()
	r.predictions, r.err = s.Append(nil, &r.examples)
}
