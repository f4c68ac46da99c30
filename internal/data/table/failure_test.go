package table

import (
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// failing is a file whose reads fail once a number of them have succeeded.
type failing struct {
	*strings.Reader
	left atomic.Int32
}

var errDisk = &fs.PathError{Op: "read", Path: "t", Err: syscall.EIO}

func (f *failing) Read(p []byte) (int, error) {
	if f.left.Add(-1) < 0 {
		return 0, errDisk
	}
	return f.Reader.Read(p[:min(len(p), 9)])
}

func (f *failing) ReadAt(p []byte, offset int64) (int, error) {
	if f.left.Add(-1) < 0 {
		return 0, errDisk
	}
	return f.Reader.ReadAt(p, offset)
}

func TestAFailedReadIsNeitherDamageNorAnInputError(t *testing.T) {
	type row struct{ A, B int64 }
	const text = "A,B\n1,2\n3,4\n"
	for format, file := range map[string]string{
		"CSV": text, "gzip": gzipped(text), "zstd": string(must(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil)),
		"Parquet": parquetOf([]row{{1, 2}, {3, 4}}),
	} {
		for reads := range int32(100) {
			in := &failing{Reader: strings.NewReader(file)}
			in.left.Store(reads)
			var got *Table
			r, err := NewReader("t", in, Options{})
			if err == nil {
				got, err = r.ReadAll(every(r, Auto))
			}
			if err == nil {
				if show(got) != "A=[1 3] B=[2 4]" || reads == 0 {
					t.Errorf("%s after %d reads: %s", format, reads, show(got))
				}
				break
			}
			if inputerr.Is(err) || !errors.Is(err, syscall.EIO) || strings.Contains(err.Error(), "damaged") {
				t.Errorf("%s after %d reads: %v", format, reads, err)
			}
		}
	}
}
