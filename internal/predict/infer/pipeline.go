// Package infer is the one route from rows to predictions. A [Pipeline] cuts batches of rows into parts, and
// a [Pool] encodes each part, runs the networks on it, and turns their outputs into probabilities or target values.
package infer

import (
	"sync"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/nn"
)

// A Batch is any number of rows to predict.
type Batch struct {
	Rows    int
	Binding *features.Binding // encodes the rows, unless Encode does
	Table   *table.Table      // if there is one, an overflow is a [table.CellError] that names its row

	// Encode returns the rows from first up to end, and may use the encoder's memory. Several calls run at once.
	Encode func(e *Encoder, first, end int) (*nn.Examples, error)
}

// A Part is the rows of a batch, from First up to End, that one goroutine predicts. Its memory is reused after Use.
type Part struct {
	Batch
	First, End  int
	Predictions []float64 // row by row, each class's probability, or the value in the target's own units
	Text        []byte    // for Prepare to pass to Use

	err     error
	working sync.WaitGroup
}

var parts = sync.Pool{New: func() any { return new(Part) }}

// All yields each row's index in its batch, and its prediction.
func (p *Part) All(yield func(row int, prediction []float64) bool) {
	outputs := len(p.Predictions) / (p.End - p.First)
	for row := p.First; row < p.End; row++ {
		if !yield(row, p.Predictions[(row-p.First)*outputs:][:outputs]) {
			return
		}
	}
}

func (p *Part) encode(e *Encoder) (*nn.Examples, error) {
	if p.Encode != nil {
		return p.Encode(e, p.First, p.End)
	}
	return e.EncodeRange(p.Binding, p.First, p.End), nil
}

// locate says which of the part's rows an error is about.
func (p *Part) locate(index int, err error) error {
	if p.Table == nil {
		return err
	}
	row := p.First + index
	return &table.CellError{Row: p.Table.Start + row, Err: inputerr.Errorf("%s: %w", p.Table.Where(row), err)}
}

// A Pipeline predicts later parts while earlier ones are used and the input is read. It ends
// at the first error, having used the parts before it. No goroutine outlives an error or Flush.
type Pipeline struct {
	Pool    *Pool
	Prepare func(*Part)       // follows a part's prediction, on its goroutine; it may be nil
	Use     func(*Part) error // takes the parts in order, on the caller's goroutine; it may be nil

	queue []*Part // each but the last has been started
}

// prefetchCells bounds the cells and predictions that wait to be used, however many threads there are.
const prefetchCells = 4 << 20

// Add starts on a batch, and may use some of the parts so far.
func (l *Pipeline) Add(b Batch) error {
	size := l.Pool.PartRows
	depth := max(2, min(4*l.Pool.Threads()+2*l.Pool.RemoteThreads, prefetchCells/(size*l.Pool.rowCells)))
	for first := 0; first < b.Rows; first += size {
		if n := len(l.queue); n > 0 {
			last := l.queue[n-1]
			last.working.Go(func() { l.work(last) })
		}
		p := parts.Get().(*Part)
		p.Batch, p.First, p.End = b, first, min(first+size, b.Rows)
		l.queue = append(l.queue, p)
		if err := l.drain(depth); err != nil {
			return err
		}
	}
	return nil
}

// Flush uses all the parts that are left.
func (l *Pipeline) Flush() error {
	if n := len(l.queue); n > 0 { // here, so that a few rows wake no other thread
		l.work(l.queue[n-1])
	}
	return l.drain(0)
}

// Run is Add and Flush, for a caller with one batch.
func (l *Pipeline) Run(b Batch) error {
	if err := l.Add(b); err != nil {
		return err
	}
	return l.Flush()
}

func (l *Pipeline) work(p *Part) {
	p.Predictions, p.Text = p.Predictions[:0], p.Text[:0]
	p.err = l.Pool.predict(p)
	if p.err == nil && l.Prepare != nil {
		l.Prepare(p)
	}
}

// drain uses parts until only so many are left.
func (l *Pipeline) drain(left int) error {
	for ; len(l.queue) > left; l.queue = l.queue[1:] {
		p := l.queue[0]
		p.working.Wait()
		if p.err == nil && l.Use != nil {
			p.err = l.Use(p)
		}
		if p.err != nil {
			for _, later := range l.queue {
				later.working.Wait()
			}
			return p.err
		}
		p.Batch = Batch{}
		parts.Put(p)
	}
	return nil
}
