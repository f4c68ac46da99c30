package table

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/fault"
)

// input is a file that is yet to be opened.
type input struct {
	path string
	size int64 // 0 if unknown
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
	// choose says which columns are to be read, and where they are in a row.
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

// expand lists the files that a path stands for.
func expand(path string, o *Options) (inputs []input, err error) {
	if o.isRemote(path) {
		return expandRemote(path, o)
	}
	roots := []string{path}
	switch info, err := os.Stat(path); {
	case err == nil && !info.IsDir():
		return []input{{path, info.Size()}}, nil
	case err != nil && !strings.ContainsAny(path, "*?["):
		return nil, readError(path, err)
	case err != nil:
		if roots, err = filepath.Glob(path); err != nil {
			return nil, fault.Inputf("%s is no file, and as a pattern has a %w", path, err)
		}
		roots = slices.DeleteFunc(roots, hidden)
	}
	partition := ""
	var visit func(path string, inside bool) error
	visit = func(path string, inside bool) error {
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() {
			if err == nil && info.Size() > 0 { // Spark leaves an empty file for an empty part
				inputs = append(inputs, input{path, info.Size()})
			}
			return err
		}
		if name, _, found := strings.Cut(filepath.Base(path), "="); found && inside {
			partition = name
		}
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if err == nil && !hidden(entry.Name()) {
				err = visit(filepath.Join(path, entry.Name()), true)
			}
		}
		return err
	}
	for _, root := range roots {
		if err := visit(root, root != path); err != nil {
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				root = pathErr.Path
			}
			return nil, readError(root, err)
		}
	}
	if len(inputs) == 0 {
		return nil, fault.Inputf("found no files to read at %s; give a CSV or Parquet file, a directory of them, or a pattern", path)
	}
	o.notePartition(path, partition)
	return inputs, nil
}

func (o *Options) notePartition(path, partition string) {
	if partition != "" {
		o.notef("%s: names of directories, such as those for %s, are not read as columns", path, quoted(partition))
	}
}

// hidden also covers what Spark and Hadoop leave beside data, such as _SUCCESS.
func hidden(path string) bool { return strings.IndexAny(filepath.Base(path), "._") == 0 }

// openFile reads a header in whichever format the first bytes show.
func openFile(name string, in io.Reader, o *Options) (*file, error) {
	if at, ok := in.(io.ReaderAt); ok {
		magic := make([]byte, len(parquetMagic))
		if _, err := at.ReadAt(magic, 0); err == nil && string(magic) == parquetMagic {
			return openParquet(name, at, sizeOf(in), o)
		}
	}
	return openCSV(name, in, o)
}

// sizeOf returns the bytes in a stream, or 0 if it cannot tell.
func sizeOf(in io.Reader) int64 {
	switch in := in.(type) {
	case interface{ Size() int64 }:
		return in.Size()
	case fs.File:
		if info, err := in.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// open makes a path the Reader's one open file.
func (r *Reader) open(path string, o *Options) (*file, error) {
	_ = r.Close() // it was only read from
	if o.isRemote(path) {
		return r.openRemote(path, o)
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, readError(path, err)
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
				if f, err = r.open(in.path, &quiet); err != nil {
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
