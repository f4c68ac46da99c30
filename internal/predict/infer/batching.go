package infer

import (
	"runtime"
	"sync"

	"github.com/lockstep-train/lockstep/nn"
)

// dynamicRows is the most in a dynamic batch. The kernels take rows 16 at a time, so 16 cost what one does.
const dynamicRows = 64

// A dynamicBatch is one pass of the networks for the rows of several callers. No row's outputs depend on another's.
type dynamicBatch struct {
	examples    nn.Examples
	predictions []float64
	err         error
	running     sync.WaitGroup
}

var encoders = sync.Pool{New: func() any { return new(Encoder) }}

// predictTogether predicts a few rows with whichever others are waiting. There is no timer: the first caller only
// lets the goroutines that are ready run before it, so an idle pool answers at once and a busy one fills its batches.
// It reports false if some row, which may be another caller's, has an error.
func (p *Pool) predictTogether(part *Part) bool {
	encoder := encoders.Get().(*Encoder)
	own, err := part.encode(encoder)
	if err != nil {
		return false
	}
	p.mu.Lock()
	b := p.open
	leader := b == nil || b.examples.Len()+own.Len() > dynamicRows
	if leader {
		b = &dynamicBatch{examples: nn.Examples{Layout: p.Layout}}
		b.running.Add(1)
		p.open = b
	}
	offset := b.examples.Len()
	b.examples.Cells = append(b.examples.Cells, own.Cells...)
	p.mu.Unlock()
	encoders.Put(encoder)

	if leader {
		p.runBatch(b)
	}
	b.running.Wait()
	if b.err != nil {
		return false
	}
	outputs := p.Target.Outputs()
	part.Predictions = append(part.Predictions, b.predictions[offset*outputs:][:(part.End-part.First)*outputs]...)
	return true
}

func (p *Pool) runBatch(b *dynamicBatch) {
	defer b.running.Done()
	runtime.Gosched()
	r := p.borrow()
	defer p.giveBack(r)
	p.mu.Lock()
	if p.open == b {
		p.open = nil
	}
	p.mu.Unlock()
	b.predictions, b.err = p.decode(nil, &b.examples, r.networks.Predict(&b.examples))
}
