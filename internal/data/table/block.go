package table

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// field is a column to be read as one kind, which is not Auto.
type field struct {
	Want
	rules    columnRules
	unneeded atomic.Bool // set once its pieces are of no more use, to spare the parsers

	optional, absent bool // it is read for an Optional column, and some file lacks that or cannot give it
}

// block is a run of rows of one file.
type block struct {
	file    *file
	buffer  []byte  // CSV text
	columns []cells // one for each field
	pieces  []piece // likewise

	start  int       // the rows before it, in all files
	rows   int       // those above any error
	lines  lineIndex // counted from the block's start, until it is placed in its file
	length int       // in lines
	share  float64   // of the input's bytes that had been read with it, or 0 if unknown
	totals []int     // the rows that are labelled as totals
	err    error     // what is wrong below its rows

	// Rows of nothing but separators are skipped: so many in all, and so many of those above its last row.
	empty, emptyAbove int
}

// lineError is an input error on the line after a block's length. Only when the blocks
// above have been parsed is it known which line of the file that is.
type lineError string

func (e lineError) Error() string { return string(e) }

// locate completes a bad cell of one of the block's pieces.
func (b *block) locate(c *badCell) {
	if c != nil && c.where == "" {
		c.where = b.file.at(b.lines.line(c.row))
		c.row += b.start
	}
}

// scratch is the room that parsing needs and its result does not.
type scratch struct {
	bounds  []int32
	seen    spellings
	numbers numberCache
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (b *block) parse(fields []*field) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	b.file.split(b, s)
	for i, f := range fields {
		if f.unneeded.Load() {
			b.pieces[i] = piece{}
		} else {
			b.columns[i].words = f.rules.words
			b.pieces[i].read(&b.columns[i], f.Kind, s)
		}
	}
}

func (r *Reader) newBlock(f *file, fields int) *block {
	b, ok := r.recycled.Get().(*block)
	if !ok {
		b = &block{columns: make([]cells, fields), pieces: make([]piece, fields)}
	}
	*b = block{file: f, buffer: b.buffer, columns: b.columns, pieces: b.pieces, lines: b.lines[:0]}
	return b
}

// aheadBytes bounds the input that is being parsed at once, however many cores there are.
const aheadBytes = 12 << 20

// parseAhead yields a file's blocks in order, while later ones are being parsed.
// Only the caller's goroutine touches the file, and each parser ends by itself,
// so stopping early needs no clean-up.
func (r *Reader) parseAhead(f *file, fields []*field) iter.Seq[*block] {
	return func(yield func(*block) bool) {
		// Several for each core keep them busy when blocks differ in cost.
		// It starts with two, since each column is read as every kind until the first rows have settled it.
		depth, deepest := 2, max(2, min(4*runtime.GOMAXPROCS(0), aheadBytes/blockBytes(len(f.names))))
		var queue []chan *block
		for {
			b := r.newBlock(f, len(fields))
			err := f.next(b)
			if err == nil {
				if r.total > 0 {
					b.share = float64(r.done+f.bytesRead()) / float64(r.total)
				}
				done := make(chan *block, 1)
				go func() { b.parse(fields); done <- b }()
				queue = append(queue, done)
				r.progress(f.bytesRead())
			}
			for ; len(queue) >= depth || err != nil && len(queue) > 0; queue = queue[1:] {
				if !yield(<-queue[0]) {
					return
				}
				depth = min(depth+1, deepest)
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(&block{file: f, err: err})
				}
				return
			}
		}
	}
}

// blockBytes keeps a block and the bounds of its cells in one core's cache, but
// gives a wide table enough rows in each to be worth a pass over its columns.
func blockBytes(columns int) int { return min(max(256<<10, 512*columns), 2<<20) }

// eachBlock passes the blocks that have rows to visit, which may recycle them,
// and returns its first error, or the input's first other than a bad cell.
func (r *Reader) eachBlock(fields []*field, visit func(*block) error) (err error) {
	if r.used {
		return errors.New("table: a Reader's rows can be read only once")
	}
	r.used = true
	if err := r.options.checkWordColumns(r.first); err != nil {
		return err
	}
	quiet := r.options
	quiet.Note = nil // the first file's notes stand for all
	f, extras := r.first, map[string]bool{}
	for i, in := range r.inputs {
		if i > 0 {
			if f, err = r.open(in, &quiet); err != nil {
				return err
			}
		}
		r.noteExtraColumns(f, extras)
		if err := r.eachBlockOf(f, fields, visit); err != nil {
			return err
		}
		r.progress(max(in.size, f.bytesRead()))
		r.done += in.size
	}
	if r.skipped > 0 {
		r.options.notef("%s: skipped %s of nothing but separators; to keep such a row, write NA in one of its cells", r.name, phrase.Count(r.skipped, "row"))
	}
	switch {
	case r.rows > 0:
		return nil
	case len(r.inputs) > 1 || r.first.headerLine == 0:
		return inputerr.Errorf("%s has no rows", r.name)
	}
	return inputerr.Errorf("%s has a header on line %d but no rows below it", r.name, r.first.headerLine)
}

func (r *Reader) eachBlockOf(f *file, fields []*field, visit func(*block) error) error {
	positions := make([]int, len(fields))
	for i, field := range fields {
		var err error
		if positions[i], err = f.find(field.Name); err != nil && field.optional {
			positions[i], field.absent = positions[0], true // any cells will do, since they are dropped
		} else if err != nil {
			return inputerr.Errorf("%w; all the files need the columns of %s", err, r.first.name)
		}
	}
	f.choose(fields, positions)
	line := f.firstLine
	var lastLine, totals, totalLine, emptyBelow int
	for b := range r.parseAhead(f, fields) {
		b.start, r.rows = r.rows, r.rows+b.rows
		b.lines.shift(0, line)
		line += b.length
		err := b.err
		if detail, ok := errors.AsType[lineError](err); ok {
			err = inputerr.Errorf("%s%w", f.at(line), detail)
		}
		emptyBelow += b.empty
		if b.rows > 0 {
			trailing := b.empty - b.emptyAbove
			r.skipped, emptyBelow = r.skipped+emptyBelow-trailing, trailing
			lastLine = b.lines.line(b.rows - 1)
			for _, row := range b.totals {
				totals, totalLine = totals+1, b.lines.line(row)
			}
			err = cmp.Or(visit(b), err)
		}
		if err != nil {
			return err
		}
	}
	if totals == 1 && totalLine == lastLine { // a label that recurs is a category
		return inputerr.Errorf("%s: the last row is labelled as a total of the others; remove it", f.at(lastLine))
	}
	return nil
}
