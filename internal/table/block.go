package table

import (
	"errors"
	"io"
	"iter"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep-train/lockstep/internal/fault"
)

// block is a parsed chunk.
type block struct {
	chunk  chunk // kept only while an Auto column may need reading again
	rows   int
	lines  lineIndex
	totals []int
	pieces []piece // one for each field
	err    error   // the first fault in file order
}

// grids recycles the room for a chunk's cells, which is larger than the chunk.
var grids = sync.Pool{New: func() any { return &grid{codes: map[int]map[string]int32{}} }}

func (r *Reader) parse(c chunk, fields []field) *block {
	g := grids.Get().(*grid)
	defer grids.Put(g)
	err := r.split(c, g)
	b := &block{rows: g.rows, lines: g.lines, totals: g.totals, pieces: make([]piece, len(fields)), err: err}
	var first *badCell
	for i, f := range fields {
		var bad *badCell
		if b.pieces[i], bad = g.piece(f); bad != nil && (first == nil || bad.line < first.line) {
			first, b.err = bad, r.cellError(f, bad, "")
		}
		if f.Kind == Auto {
			b.chunk = c
		}
	}
	return b
}

func (r *Reader) cellError(f field, bad *badCell, advice string) error {
	return fault.Inputf("%s, line %d, column %s: %s %s%s", r.src.name, bad.line, quoted(f.Name), quoted(bad.text), bad.problem, advice)
}

// parseAhead yields the parsed chunks in file order, while later ones are being
// parsed. Only the caller's goroutine touches the file, and each parser ends by
// itself, so stopping early needs no clean-up.
func (r *Reader) parseAhead(fields []field) iter.Seq[*block] {
	return func(yield func(*block) bool) {
		depth := 4 * runtime.GOMAXPROCS(0) // keeps the cores busy when chunks differ in cost
		var queue []chan *block
		for {
			c, err := r.src.next(r.separator)
			if err == nil {
				done := make(chan *block, 1)
				go func() { done <- r.parse(c, fields) }()
				queue = append(queue, done)
			}
			for ; len(queue) >= depth || err != nil && len(queue) > 0; queue = queue[1:] {
				if !yield(<-queue[0]) {
					return
				}
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(&block{err: err})
				}
				return
			}
		}
	}
}

// eachBlock passes the blocks that have rows to visit until it returns false,
// and returns the file's first fault.
func (r *Reader) eachBlock(fields []field, visit func(*block) bool) error {
	if r.used {
		return errors.New("table: a Reader's rows can be read only once")
	}
	r.used = true
	var lastLine, totals, totalLine int
	for b := range r.parseAhead(fields) {
		if b.err != nil {
			return b.err
		}
		if b.rows == 0 {
			continue
		}
		lastLine = b.lines.line(b.rows - 1)
		for _, totalLine = range b.totals {
			totals++
		}
		if !visit(b) {
			return nil
		}
	}
	switch {
	case lastLine == 0:
		return fault.Inputf("%s has a header on line %d but no rows below it", r.src.name, r.line)
	case totals == 1 && totalLine == lastLine: // a label that recurs is a category
		return fault.Inputf("%s, line %d: the last row is labelled as a total of the others; remove it", r.src.name, lastLine)
	}
	return nil
}

// newTable joins blocks whose pieces agree in kind.
func (r *Reader) newTable(blocks []*block, fields []field) *Table {
	t := &Table{Name: r.src.name, Columns: make([]*Column, len(fields))}
	for _, b := range blocks {
		for _, jump := range b.lines {
			t.lines.add(t.Rows+jump.row, jump.line)
		}
		t.Rows += b.rows
	}
	inParallel(len(fields), func(i int) {
		t.Columns[i] = join(fields[i].Name, blocks, i, t.Rows)
		for _, b := range blocks {
			b.pieces[i] = piece{} // so that the table is never in memory twice
		}
	})
	return t
}

func inParallel(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // no task returns an error
}
