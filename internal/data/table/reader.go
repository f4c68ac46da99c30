package table

import (
	"io"
	"os"
	"slices"
	"sync"
)

// Reader reads one table: its header at once, and then its rows by a single call
// of ReadAll or Batches.
type Reader struct {
	name    string
	options Options
	inputs  []input
	first   *file     // its columns are the table's
	opened  io.Closer // nil for a stream

	used        bool
	rows        int   // read so far
	skipped     int   // rows of nothing but separators that had data below them
	done, total int64 // bytes of the inputs that are finished, and of all
	recycled    sync.Pool
}

// Open reads the header of a file, of the files in a directory or matching a
// pattern, or of standard input if path is "-". A file is Parquet, or CSV that
// is plain or compressed with gzip or zstd. Of a Delta Lake table it reads the latest version.
func Open(path string, o Options) (*Reader, error) {
	if path == "-" {
		return NewReader("standard input", os.Stdin, o)
	}
	inputs, err := expand(path, &o)
	if err != nil {
		return nil, err
	}
	r := &Reader{name: path, options: o, inputs: inputs}
	for _, in := range inputs {
		r.total += in.size
	}
	if r.first, err = r.open(inputs[0], &o); err != nil {
		_ = r.Close() // err says more
		return nil, err
	}
	return r, nil
}

// NewReader is like Open for a stream, which messages call by name.
func NewReader(name string, in io.Reader, o Options) (*Reader, error) {
	first, err := openFile(name, in, &o)
	if err != nil {
		return nil, err
	}
	size, _ := sizeOf(in) // only for progress
	return &Reader{name: name, options: o, inputs: []input{{path: name, size: size}}, first: first, total: size}, nil
}

// Close closes the file that Open opened. It leaves NewReader's stream open.
func (r *Reader) Close() error {
	if r.opened == nil {
		return nil
	}
	return r.opened.Close()
}

// Header returns the column names in file order, without row indexes, unnamed
// empty columns and nested ones.
func (r *Reader) Header() []string { return slices.Clone(r.first.names) }

// Find returns the header's spelling of name: the same, or else the only one
// that differs just in letter case. Its error names the nearest columns.
func (r *Reader) Find(name string) (string, error) {
	if _, err := r.first.find(name); err != nil {
		return "", err
	}
	return r.first.matching(name)[0], nil
}
