package apply

import (
	"iter"
	"sync"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
)

// Batches are tables that start with a model's columns, and may have others after them.
type Batches = iter.Seq2[*table.Table, error]

// A Count is of the rows that a model was given.
type Count struct {
	Rows   int
	Unseen []int // for each category, the rows with a label that the model does not know
}

// A part is the rows of a batch that one goroutine predicts.
type part struct {
	batch       *table.Table
	binding     *features.Binding
	first, end  int
	predictions []float64
	text        []byte
	err         error
	working     sync.WaitGroup
}

var parts = sync.Pool{New: func() any { return new(part) }}

// aheadCells bounds the cells and predictions that wait to be used, however many threads there are.
const aheadCells = 4 << 20

// A pipeline predicts later parts while earlier ones are used and the input is read.
type pipeline struct {
	pool    *infer.Pool
	prepare func(*part)       // follows a part's prediction, on its goroutine; it may be nil
	use     func(*part) error // takes the parts in order, on the caller's

	queue []*part // each but the last has been started
}

// run ends at the first error, having used the parts before it. No goroutine outlives it.
func (l *pipeline) run(batches Batches) (Count, error) {
	count, size := Count{Unseen: make([]int, len(l.pool.Categories))}, l.pool.PartRows()
	depth := max(2, min(4*l.pool.Threads(), aheadCells/(size*(l.pool.Layout.Width()+l.pool.Target.Outputs()))))
	defer func() {
		for _, p := range l.queue {
			p.working.Wait()
		}
	}()
	var readErr error
	for t, err := range batches {
		if readErr = err; err != nil {
			break
		}
		binding := l.pool.Bind(t.Columns)
		binding.CountUnseen(count.Unseen)
		count.Rows += t.Rows
		for first := 0; first < t.Rows; first += size {
			if n := len(l.queue); n > 0 {
				last := l.queue[n-1]
				last.working.Go(func() { l.work(last) })
			}
			p := parts.Get().(*part)
			p.batch, p.binding, p.first, p.end = t, binding, first, min(first+size, t.Rows)
			l.queue = append(l.queue, p)
			if err := l.drain(depth); err != nil {
				return count, err
			}
		}
	}
	if n := len(l.queue); n > 0 { // here, so that a few rows wake no other thread
		l.work(l.queue[n-1])
	}
	if err := l.drain(0); err != nil {
		return count, err
	}
	return count, readErr
}

func (l *pipeline) work(p *part) {
	p.predictions, p.err = l.pool.Append(p.predictions[:0], p.batch, p.binding, p.first, p.end)
	if p.err == nil && l.prepare != nil {
		l.prepare(p)
	}
}

// drain uses parts until only so many are left.
func (l *pipeline) drain(left int) error {
	for ; len(l.queue) > left; l.queue = l.queue[1:] {
		p := l.queue[0]
		if p.working.Wait(); p.err != nil {
			return p.err
		}
		if err := l.use(p); err != nil {
			return err
		}
		p.batch, p.binding = nil, nil
		parts.Put(p)
	}
	return nil
}

// rows yields each row's index in its batch, and its prediction.
func (p *part) rows(yield func(row int, prediction []float64) bool) {
	outputs := p.binding.Target.Outputs()
	for row := p.first; row < p.end; row++ {
		if !yield(row, p.predictions[(row-p.first)*outputs:][:outputs]) {
			return
		}
	}
}
