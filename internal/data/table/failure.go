package table

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// storageError explains a failure to get a file's bytes. It is an input error only if a retry cannot help.
func storageError(name string, err error) error {
	if failed, ok := errors.AsType[transferError](err); ok {
		return failed
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if inputerr.Is(inputerr.File(err)) {
		return inputerr.Errorf("%s: %w; give the path of a readable CSV or Parquet file", name, err)
	}
	return fmt.Errorf("reading %s: %w", name, err)
}

// readFailure keeps the first error of the storage beneath a decoder, which may reword it or take it for damage.
type readFailure struct{ first atomic.Pointer[error] }

func (f *readFailure) note(err error) {
	if err != nil && err != io.EOF { //nolint:errorlint // a broken connection may wrap io.EOF
		f.first.CompareAndSwap(nil, new(err))
	}
}

// explain blames a decoder's error on the file's bytes only if they all arrived.
func (f *readFailure) explain(name string, err error) error {
	if failed := f.first.Load(); failed != nil {
		return storageError(name, *failed)
	}
	// Not wrapped: a decoder's io.EOF must not pass for the end of the rows.
	return inputerr.Errorf("%s is cut short or damaged (%s); copy or write it again", name, err.Error())
}

type watchedReaderAt struct {
	io.ReaderAt
	readFailure
}

func (w *watchedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	if offset >= 0 { // a negative one comes from a damaged footer
		w.note(err)
	}
	return n, err
}
