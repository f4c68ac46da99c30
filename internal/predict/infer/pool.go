package infer

import (
	"errors"
	"slices"
	"sync"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/nn"
)

// A Pool predicts for any number of goroutines, each on its own thread, so that
// none waits for a helper to wake. They share the weights. It needs no closing.
type Pool struct {
	*features.Binder
	Wants []table.Want

	// PartRows is the most rows in a part. By default their cells and outputs stay in
	// a core's cache unless they are very wide, and other callers soon get a turn.
	PartRows int

	// DynamicBatching lets callers with a few rows each go through the networks together. One of them then yields
	// its core, which suits a server, but could be a long wait among the goroutines of somebody else's program.
	DynamicBatching bool

	// Remote, unless nil, gives the predictors of other machines as they fall idle, of which there are at most
	// RemoteThreads. Each is for one call, and returns nil if it has failed, so that the part is predicted here.
	Remote        <-chan func(*nn.Examples) []float32
	RemoteThreads int

	networks []nn.Trained
	kernels  string
	rowCells int           // a row's cells and outputs
	turns    chan struct{} // one for each goroutine that is computing

	mu   sync.Mutex
	idle []*replica    // a stack, so that few are made and the warmest is taken
	open *dynamicBatch // that still takes rows, or nil
}

// A replica is one thread's memory.
type replica struct {
	networks *nn.Predictor
	encoder  Encoder
}

// PassRows is the rows for which a pass of the networks uses each weight.
const PassRows = 128

// NewPool returns a pool with the kernel set of cpu, in which as many goroutines compute at once as cpu has threads.
// A nil cpu stands for the fastest set and all cores.
func NewPool(cpu *nn.CPU, networks []nn.Trained, encoding *features.Encoding) *Pool {
	if cpu == nil {
		cpu, _ = nn.NewCPU(0, "") // there is always a fastest set
		defer cpu.Close()
	}
	p := &Pool{Binder: encoding.Binder(), Wants: encoding.Wants(), networks: networks, kernels: cpu.Kernels(), turns: make(chan struct{}, cpu.Threads())}
	const cachedCells, mostRows = 1 << 17, 1024
	p.rowCells = p.Layout.Width() + p.Target.Outputs()
	p.PartRows = min(max(cachedCells/p.rowCells/PassRows, 1)*PassRows, mostRows)
	if p.Target.Outputs()*PassRows > 2*cachedCells { // a pass's outputs, and their text, would be many megabytes
		p.PartRows = PassRows / 4
	}
	return p
}

// Threads counts the goroutines that can compute at once.
func (p *Pool) Threads() int { return cap(p.turns) }

// Batch binds a table that starts with the columns of Wants.
func (p *Pool) Batch(t *table.Table) Batch {
	return Batch{Rows: t.Rows, Binding: p.Bind(t.Columns), Table: t}
}

// predict fills a part's predictions.
func (p *Pool) predict(part *Part) error {
	if p.DynamicBatching && part.End-part.First <= dynamicRows/8 && p.predictTogether(part) {
		return nil
	}
	select {
	case p.turns <- struct{}{}:
		r := p.take()
		defer p.giveBack(r)
		return p.predictWith(r.networks.Predict, &r.encoder, part)
	case remote := <-p.Remote:
		encoder := encoders.Get().(*Encoder)
		defer encoders.Put(encoder)
		return p.predictWith(func(examples *nn.Examples) []float32 {
			if outputs := remote(examples); outputs != nil {
				return outputs
			}
			r := p.borrow()
			defer p.giveBack(r)
			return r.networks.Predict(examples)
		}, encoder, part)
	}
}

func (p *Pool) predictWith(networks func(*nn.Examples) []float32, encoder *Encoder, part *Part) error {
	examples, err := part.encode(encoder)
	if err != nil {
		return err
	}
	if part.Predictions, err = p.decode(part.Predictions, examples, networks(examples)); err != nil {
		return part.locate(len(part.Predictions)/p.Target.Outputs(), err)
	}
	return nil
}

// ErrOverflow reports inputs that the weights take beyond float32.
var ErrOverflow = errors.New("the model's outputs are not finite")

// decode appends the predictions that the examples' outputs give. With ErrOverflow, it has appended those before the row that overflowed.
func (p *Pool) decode(predictions []float64, examples *nn.Examples, all []float32) ([]float64, error) {
	predictions = slices.Grow(predictions, examples.Len()*p.Target.Outputs())
	width := p.networks[0].Outputs()
	for row := range examples.Len() {
		outputs, total := all[row*width:][:width], 0.0
		for _, y := range outputs {
			total += float64(y)
		}
		switch t := &p.Target; {
		case total-total != 0 || total == 0 && width > 1:
			return predictions, ErrOverflow
		case t.Classes == nil:
			predictions = append(predictions, t.InverseTransform(total, examples.Row(row)))
		case width == 1:
			predictions = append(predictions, 1-total, total)
		default: // separate sigmoids do not sum to 1 by themselves
			for _, y := range outputs {
				predictions = append(predictions, float64(y)/total)
			}
		}
	}
	return predictions, nil
}

func (p *Pool) borrow() *replica {
	p.turns <- struct{}{}
	return p.take()
}

// take is for a goroutine that has its turn.
func (p *Pool) take() (r *replica) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		r, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()
	if r == nil {
		cpu, _ := nn.NewCPU(1, p.kernels) // the set is known to run, and one thread starts no goroutine
		r = &replica{networks: nn.NewPredictor(cpu, p.networks...)}
	}
	return r
}

func (p *Pool) giveBack(r *replica) {
	p.mu.Lock()
	p.idle = append(p.idle, r)
	p.mu.Unlock()
	<-p.turns
}
