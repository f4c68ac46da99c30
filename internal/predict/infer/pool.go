package infer

import (
	"sync"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/nn"
)

// A Pool predicts for any number of goroutines, each on its own thread, so that
// none waits for a helper to wake. They share the weights. It needs no closing.
type Pool struct {
	*features.Binder
	Wants []table.Want

	// Sharing lets callers with a few rows each go through the networks together. One of them then yields
	// its core, which suits a server, but could be a long wait among the goroutines of somebody else's program.
	Sharing bool

	networks []nn.Trained
	kernels  string
	turns    chan struct{} // one for each goroutine that is computing

	mu       sync.Mutex
	idle     []*station // a stack, so that few are made and the warmest is taken
	boarding *ride      // that has not left yet, or nil
}

// A station is one thread's memory.
type station struct {
	*Predictor
	Encoder
}

// NewPool returns a pool with the kernel set of cpu, in which as many goroutines compute at once as cpu has threads.
// A nil cpu stands for the fastest set and all cores.
func NewPool(cpu *nn.CPU, networks []nn.Trained, encoding *features.Encoding) *Pool {
	if cpu == nil {
		cpu, _ = nn.NewCPU(0, "") // there is always a fastest set
		defer cpu.Close()
	}
	return &Pool{Binder: encoding.Binder(), Wants: encoding.Wants(), networks: networks, kernels: cpu.Kernels(), turns: make(chan struct{}, cpu.Threads())}
}

// Threads counts the goroutines that can compute at once.
func (p *Pool) Threads() int { return cap(p.turns) }

// PartRows is the most rows to predict in one call. Their cells and outputs stay in
// a core's cache unless they are very wide, and other callers soon get a turn.
func (p *Pool) PartRows() int {
	const cells, pass, most = 1 << 17, 128, 1024 // a pass of the networks uses each weight for 128 rows
	if p.Target.Outputs()*pass > 2*cells {       // a pass's outputs, and their text, would be many megabytes
		return pass / 4
	}
	return min(max(cells/(p.Layout.Width()+p.Target.Outputs())/pass, 1)*pass, most)
}

// Append is [Predictor.Append] for the rows of t from first up to end. Its error is a [table.CellError] with no column.
func (p *Pool) Append(predictions []float64, t *table.Table, b *features.Binding, first, end int) ([]float64, error) {
	if p.Sharing && end-first <= sharedRows/8 {
		if longer, ok := p.share(predictions, b, first, end); ok {
			return longer, nil
		}
	}
	s := p.borrow()
	defer p.giveBack(s)
	longer, err := s.Append(predictions, s.encodeRun(b, first, end))
	if err != nil {
		row := first + (len(longer)-len(predictions))/p.Target.Outputs()
		err = &table.CellError{Row: t.Start + row, Err: inputerr.Errorf("%s: %w", t.Where(row), err)}
	}
	return longer, err
}

func (p *Pool) borrow() (s *station) {
	p.turns <- struct{}{}
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		s, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()
	if s == nil {
		cpu, _ := nn.NewCPU(1, p.kernels) // the set is known to run, and one thread starts no goroutine
		s = &station{Predictor: NewPredictor(cpu, p.networks, &p.Target)}
	}
	return s
}

func (p *Pool) giveBack(s *station) {
	p.mu.Lock()
	p.idle = append(p.idle, s)
	p.mu.Unlock()
	<-p.turns
}
