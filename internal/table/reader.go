package table

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"os"
)

// Reader reads one file: its header at once, and then its rows by a single call
// of ReadAll or Batches.
type Reader struct {
	*layout
	src       *source
	file      *os.File // nil unless Open opened it
	header    []string
	positions map[string][]int // where each name of header is in a row
	unnamed   []int            // positions that must stay empty
	used      bool
}

// Open opens a CSV file, plain or gzipped, and reads its header.
func Open(path string, o Options) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, readError(path, err)
	}
	r, err := NewReader(path, file, o)
	if err != nil {
		_ = file.Close() // err says more
		return nil, err
	}
	r.file = file
	return r, nil
}

// NewReader is like Open for a stream, which messages call by name.
func NewReader(name string, in io.Reader, _ Options) (*Reader, error) {
	src, err := newSource(name, in)
	if err != nil {
		return nil, err
	}
	l, err := readLayout(src)
	if err != nil {
		return nil, err
	}
	r := &Reader{layout: l, src: src, positions: map[string][]int{}}
	for i := range max(len(l.names), l.rowWidth) {
		switch {
		case i < len(l.names) && l.isIndex(i):
		case i >= len(l.names) || l.names[i] == "":
			r.unnamed = append(r.unnamed, i)
		default:
			r.header = append(r.header, l.names[i])
			r.positions[l.names[i]] = append(r.positions[l.names[i]], i)
		}
	}
	return r, nil
}

// Close closes the file that Open opened. It leaves NewReader's stream open.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// ReadAll reads the wanted columns, in the order of want. Other columns may hold
// anything. An Auto column with no values at all is a Category with no Values.
func (r *Reader) ReadAll(want []Want) (*Table, error) {
	t, problems, err := r.readAll(want)
	if err = cmp.Or(err, cmp.Or(problems...)); err != nil {
		return nil, err
	}
	return t, nil
}

// readAll returns, beside the table, the error of each Auto column that is
// neither clean numbers nor categories.
func (r *Reader) readAll(want []Want) (t *Table, problems []error, err error) {
	fields, err := r.fields(want)
	if err != nil {
		return nil, nil, err
	}
	var blocks []*block
	if err := r.eachBlock(fields, func(b *block) bool { blocks = append(blocks, b); return true }); err != nil {
		return nil, nil, err
	}
	strays := r.settle(blocks, fields)
	t = r.newTable(blocks, fields)
	problems = make([]error, len(fields))
	for i, f := range fields {
		if strays[i] != nil && holdsNumbers(t.Columns[i]) {
			problems[i] = r.cellError(f, strays[i], fmt.Sprintf(
				", or pass --ignore %[1]s to leave the column out or --categorical %[1]s to read it as labels", quoted(f.Name)))
		}
	}
	return t, problems, nil
}

// Batches yields the rows in file order, a bounded number at a time, and stops
// after an error. No kind in want may be Auto. Each batch numbers its categories
// afresh, and stays valid after the next is yielded.
func (r *Reader) Batches(want []Want) iter.Seq2[*Table, error] {
	return func(yield func(*Table, error) bool) {
		fields, err := r.fields(want)
		for _, f := range fields {
			if f.Kind == Auto {
				err = fmt.Errorf("table: column %s needs a kind to be read in batches", quoted(f.Name))
			}
		}
		if err == nil {
			err = r.eachBlock(fields, func(b *block) bool { return yield(r.newTable([]*block{b}, fields), nil) })
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (r *Reader) fields(want []Want) ([]field, error) {
	fields := make([]field, len(want))
	for i, w := range want {
		name, err := r.Find(w.Name)
		if err != nil {
			return nil, err
		}
		position := r.positions[name][0]
		fields[i] = field{Want{name, w.Kind}, position, r.marks[position]}
	}
	return fields, nil
}
