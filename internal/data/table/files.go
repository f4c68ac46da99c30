package table

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// input is a file that is yet to be opened.
type input struct {
	path string
	size int64 // 0 if unknown
}

// part is an input, with what a Delta Lake table's log says of it if it is in one.
type part struct {
	input
	delta     *deltaTable
	partition map[string]string
}

// file is an input whose header has been read.
type file struct {
	origin
	rowSource
	names      []string       // of the columns, in order
	positions  map[string]int // where each of names is in a row
	headerLine int            // 0 if there is none
	firstLine  int            // where the first block starts
}

// rowSource is what differs between formats.
type rowSource interface {
	// choose says which columns are to be read, and where they are in a row. Parquet skips a position of -1.
	choose(fields []*field, positions []int)
	// next does the part of reading a block that must be done in order. It returns io.EOF after the last.
	next(*block) error
	// split does the rest of finding a block's rows and columns, beside other blocks.
	split(*block, *scratch)
	bytesRead() int64
}

// Files lists the local files that Open would read for a path. It returns nil for
// standard input and for an address such as s3://bucket/key.
func Files(path string) (files []string, err error) {
	if path == "-" || addressScheme.MatchString(path) {
		return nil, nil
	}
	parts, err := expand(path, new(Options))
	for _, p := range parts {
		files = append(files, p.path)
	}
	return files, err
}

// addressScheme needs two letters, since one is a Windows drive.
var addressScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]+://`)

// expand lists the files that a path stands for. A file that is named alone is read as it is, wherever it lies.
func expand(path string, o *Options) (parts []part, err error) {
	// A table with a log has its partitions as columns, so the note that they are not must wait.
	var notes []string
	listing := Options{Note: func(sentence string) { notes = append(notes, sentence) }}
	var inputs []input
	var s storage = localStorage{}
	roots := []string{path}
	if o.isRemote(path) {
		var remote *remoteStorage
		if remote, err = listRemote(o.Remote, path); err == nil {
			s, listing.Remote = remote, remote
			inputs, err = expandRemote(path, &listing)
		}
	} else if roots, err = localRoots(path); err == nil {
		inputs, err = expandLocal(path, roots, &listing)
	}
	if err != nil {
		return nil, err
	}
	if inputs[0].path == path {
		return []part{{input: inputs[0]}}, nil
	}
	parts, err = currentParts(path, roots, inputs, s)
	if slices.ContainsFunc(parts, func(p part) bool { return p.delta == nil }) {
		for _, sentence := range notes {
			o.notef("%s", sentence)
		}
	}
	return parts, err
}

func (o *Options) notePartition(path, partition string) {
	if partition != "" {
		o.notef("%s: names of directories, such as those for %s, are not read as columns", path, quoted(partition))
	}
}

// hidden also covers what Spark and Hadoop leave beside data, such as _SUCCESS, but not a partition such as _day=1.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// openFile reads a header in whichever format the first bytes show.
func openFile(name string, in io.Reader, o *Options) (*file, error) {
	if at, ok := in.(io.ReaderAt); ok {
		magic := make([]byte, len(parquetMagic))
		size, err := sizeOf(in)
		if size > 0 { // a pipe cannot be read at an offset
			_, err = at.ReadAt(magic, 0)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, storageError(name, err)
		} else if string(magic) == parquetMagic {
			return openParquet(name, at, size, o)
		}
	}
	return openCSV(name, in, o)
}

// sizeOf returns the bytes in a stream, or 0 if it has no size.
func sizeOf(in io.Reader) (int64, error) {
	switch in := in.(type) {
	case interface{ Size() int64 }:
		return in.Size(), nil
	case fs.File:
		info, err := in.Stat()
		if err != nil || !info.Mode().IsRegular() {
			return 0, err
		}
		return info.Size(), nil
	}
	return 0, nil
}

// open makes a part the Reader's one open file.
func (r *Reader) open(p part, o *Options) (*file, error) {
	f, err := r.openPath(p.path, o)
	if err != nil || p.delta == nil {
		return f, err
	}
	if _, ok := f.rowSource.(*parquetRows); !ok {
		return nil, inputerr.Errorf("%s is not Parquet, though it is in the log of a Delta Lake table; copy the whole table again", p.path)
	}
	return p.delta.complete(f, p.partition), nil
}

func (r *Reader) openPath(path string, o *Options) (*file, error) {
	_ = r.Close() // it was only read from
	if o.isRemote(path) {
		return r.openRemote(path, o)
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, storageError(path, err)
	}
	r.opened = in
	return openFile(path, in, o)
}

// files yields each input in turn, open.
func (r *Reader) files() iter.Seq2[*file, error] {
	return func(yield func(*file, error) bool) {
		quiet := r.options
		quiet.Note = nil // the first file's notes stand for all
		extras := map[string]bool{}
		for i, in := range r.inputs {
			f, err := r.first, error(nil)
			if i > 0 {
				if f, err = r.open(in, &quiet); err != nil {
					yield(nil, err)
					return
				}
			}
			for _, name := range f.names {
				if !extras[name] && len(r.first.matching(name)) == 0 {
					extras[name] = true
					r.options.notef("%s has a column %s that %s lacks; it is left out", f.name, quoted(name), r.first.name)
				}
			}
			if !yield(f, nil) {
				return
			}
			r.progress(max(in.size, f.bytesRead()))
			r.done += in.size
		}
	}
}

// progress reports that some bytes of the open file have been read.
func (r *Reader) progress(bytes int64) {
	if r.options.Progress != nil {
		r.options.Progress(r.done+bytes, r.total)
	}
}
