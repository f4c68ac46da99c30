package table

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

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

// encryptedParquet looks for a magic number and then the length of an encrypted page header, whose top bytes are zero.
func encryptedParquet(start string) bool {
	return len(start) >= 8 && (start[:4] == "PARE" || start[:4] == "PAR1") && start[6:8] == "\x00\x00"
}

func unsupportedParquet(name, feature string) error {
	return inputerr.Errorf("%s is Parquet with %s, which is not supported; write it again without that", name, feature)
}

// unsupportedIn names what a column chunk needs and the library lacks, or returns "".
func unsupportedIn(chunk *format.ColumnChunk) string {
	if chunk.FilePath != "" {
		return "values in another file"
	}
	switch codec := chunk.MetaData.Codec; {
	case codec == format.LZO:
		return "LZO compression"
	case codec == format.Lz4:
		return "the deprecated LZ4 compression that came before LZ4_RAW"
	case codec > format.Lz4Raw:
		return fmt.Sprint("compression codec number ", int(codec))
	}
	for _, e := range chunk.MetaData.Encoding {
		if _, lacking := parquet.LookupEncoding(e).(encoding.NotSupported); lacking {
			return fmt.Sprint("encoding number ", int(e))
		}
	}
	return ""
}

// unsupported says why a column could not be read, if that is for lack of a feature and not for damage.
func (r *parquetRows) unsupported(column *parquet.Column) error {
	for _, group := range r.file.Metadata().RowGroups {
		if column.Index() >= len(group.Columns) {
			break
		}
		if feature := unsupportedIn(&group.Columns[column.Index()]); feature != "" {
			return unsupportedParquet(r.name, fmt.Sprintf("%s for the column %s", feature, quoted(column.Name())))
		}
	}
	return nil
}
