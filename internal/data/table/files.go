package table

import (
	"errors"
	"io"
	"io/fs"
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

	// These are from the log, if the file is in a Delta Lake table.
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
	inputs, err := expand(path, new(Options))
	for _, in := range inputs {
		files = append(files, in.path)
	}
	return files, err
}

// addressScheme needs two letters, since one is a Windows drive.
var addressScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]+://`)

// expand lists the files that a path stands for. A file that is named alone is read as it is, wherever it lies.
func expand(path string, o *Options) (inputs []input, err error) {
	var s storage = localStorage{}
	roots, partition := []string{path}, ""
	if o.isRemote(path) {
		remote := &remoteStorage{Remote: o.Remote}
		s = remote
		inputs, partition, err = remote.expand(path)
	} else if roots, err = localRoots(path); err == nil {
		inputs, partition, err = expandLocal(path, roots)
	}
	if err != nil || inputs[0].path == path {
		return inputs, err
	}
	inputs, err = currentInputs(path, roots, inputs, s)
	// A Delta Lake table does have its partitions as columns.
	if partition != "" && slices.ContainsFunc(inputs, func(in input) bool { return in.delta == nil }) {
		o.notef("%s: names of directories, such as those for %s, are not read as columns", path, quoted(partition))
	}
	return inputs, err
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

// open makes an input the Reader's one open file.
func (r *Reader) open(in input, o *Options) (*file, error) {
	f, err := r.openPath(in.path, o)
	if err != nil || in.delta == nil {
		return f, err
	}
	if _, ok := f.rowSource.(*parquetRows); !ok {
		return nil, inputerr.Errorf("%s is not Parquet, though it is in the log of a Delta Lake table; copy the whole table again", in.path)
	}
	return in.delta.complete(f, in.partition), nil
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

// noteExtraColumns tells of each column that the first file lacks, unless it is among those noted.
func (r *Reader) noteExtraColumns(f *file, noted map[string]bool) {
	for _, name := range f.names {
		if !noted[name] && len(r.first.matching(name)) == 0 {
			noted[name] = true
			r.options.notef("%s has a column %s that %s lacks; it is left out", f.name, quoted(name), r.first.name)
		}
	}
}

// progress reports that some bytes of the open file have been read.
func (r *Reader) progress(bytes int64) {
	if r.options.Progress != nil {
		r.options.Progress(r.done+bytes, r.total)
	}
}
