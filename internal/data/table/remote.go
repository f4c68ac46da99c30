package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// A Remote keeps files elsewhere, at addresses with slashes. It is an interface so that workers,
// and programs that only use a model, link no storage client. Its errors are shown as they are.
type Remote interface {
	Holds(path string) bool
	// List returns the size of the object at an address, or else those of all under it, by address.
	List(address string) (map[string]int64, error)
	Open(address string) (io.ReadCloser, error)
}

func (o *Options) isRemote(path string) bool { return o.Remote != nil && o.Remote.Holds(path) }

// expandRemote gives the inputs that expand would for a copy on disk, in the same order.
func expandRemote(address string, o *Options) (inputs []input, err error) {
	sizes, err := o.Remote.List(address)
	if err != nil {
		return nil, err
	}
	steps := func(path string) []string { return strings.Split(strings.TrimPrefix(path, address), "/") }
	partition := ""
	for _, path := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return slices.Compare(steps(a), steps(b)) }) {
		names := slices.DeleteFunc(steps(path), func(name string) bool { return name == "" })
		if sizes[path] == 0 || slices.ContainsFunc(names, hidden) {
			continue
		}
		inputs = append(inputs, input{path, sizes[path]})
		for _, directory := range names[:max(len(names)-1, 0)] {
			if name, _, found := strings.Cut(directory, "="); found {
				partition = name
			}
		}
	}
	if len(inputs) == 0 {
		return nil, inputerr.Errorf("found no object to read at %s or under it; give a CSV or Parquet object, or a prefix of them, but no pattern", address)
	}
	o.notePartition(address, partition)
	return inputs, nil
}

// openRemote reads CSV as it arrives. Parquet is read from its end and by column, so it is first copied to disk.
func (r *Reader) openRemote(address string, o *Options) (*file, error) {
	object, err := o.Remote.Open(address)
	if err != nil {
		return nil, err
	}
	r.opened = object
	in := bufio.NewReader(transfer{object})
	if magic, err := in.Peek(len(parquetMagic)); err != nil && err != io.EOF {
		return nil, err
	} else if string(magic) != parquetMagic {
		return openCSV(address, in, o)
	}

	defer func() { _ = object.Close() }() // it was only read
	copied, err := spool.CreateTemp()
	if err == nil {
		r.opened = copied
		_, err = io.Copy(copied, in)
	}
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return nil, fmt.Errorf("copying %s to disk: %w; set TMPDIR to a directory with room", address, pathErr.Err)
	} else if err != nil {
		return nil, err
	}
	return openFile(address, copied, o)
}

// A transfer marks its errors, so that an outage is not taken for a damaged file.
type transfer struct{ io.Reader }

type transferError struct{ error }

func (e transferError) Unwrap() error { return e.error }

func (t transfer) Read(p []byte) (int, error) {
	n, err := t.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = transferError{err}
	}
	return n, err
}
