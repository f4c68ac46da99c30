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

// remoteStorage keeps the listing that expand made, and asks again only for what lies outside it.
type remoteStorage struct {
	Remote
	address     string
	directories map[string][]string
}

// expand gives what expandLocal would for a copy on disk, in the same order.
func (s *remoteStorage) expand(address string) (inputs []input, partition string, err error) {
	sizes, err := s.List(address)
	if err != nil {
		return nil, "", err
	}
	s.address, s.directories = s.locate(address), map[string][]string{}
	s.index(sizes)
	steps := func(path string) []string { return strings.Split(strings.TrimPrefix(path, address), "/") }
	for _, path := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return slices.Compare(steps(a), steps(b)) }) {
		names := slices.DeleteFunc(steps(path), func(name string) bool { return name == "" })
		if sizes[path] == 0 || slices.ContainsFunc(names, hidden) {
			continue
		}
		inputs = append(inputs, input{path: path, size: sizes[path]})
		for _, directory := range names[:max(len(names)-1, 0)] {
			if name, _, found := strings.Cut(directory, "="); found {
				partition = name
			}
		}
	}
	if len(inputs) == 0 {
		return nil, "", inputerr.Errorf("found no object to read at %s or under it; give a CSV or Parquet object, or a prefix of them, but no pattern", address)
	}
	return inputs, partition, nil
}

func (s *remoteStorage) index(sizes map[string]int64) {
	for _, path := range slices.Sorted(maps.Keys(sizes)) {
		if directory, ok := parentOf(path); ok && sizes[path] > 0 {
			s.directories[directory] = append(s.directories[directory], path[len(directory)+1:])
		}
	}
}

func (s *remoteStorage) locate(address string) string { return strings.TrimSuffix(address, "/") }

func (s *remoteStorage) list(directory string) ([]string, error) {
	if _, known := s.directories[directory]; !known && !under(directory, s.address) {
		sizes, err := s.List(directory + "/")
		if err != nil && !inputerr.Is(err) { // keys may be good for one prefix only
			return nil, err
		}
		s.index(sizes)
	}
	return s.directories[directory], nil
}

func (s *remoteStorage) read(address string) ([]byte, error) {
	object, err := s.Open(address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = object.Close() }() // it was only read
	return io.ReadAll(object)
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
