package table

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

var errOutage = errors.New("the server is down")

// An outage is a Remote of one object, whose download fails after these bytes.
type outage []byte

func (outage) Holds(string) bool { return true }

func (outage) List(address string) (map[string]int64, error) {
	return map[string]int64{address: 1}, nil
}

func (o outage) Open(string) (io.ReadCloser, error) {
	return io.NopCloser(io.MultiReader(bytes.NewReader(o), iotest.ErrReader(errOutage))), nil
}

func TestAnOutageAtAnyByteIsNoInputError(t *testing.T) {
	const text = "a,b\n1,2\n3,4\n"
	var gzipped, zstandard, columnar bytes.Buffer
	encoder, err := zstd.NewWriter(&zstandard)
	for _, w := range []io.WriteCloser{gzip.NewWriter(&gzipped), encoder} {
		_, failed := io.WriteString(w, text)
		err = errors.Join(err, failed, w.Close())
	}
	if err = errors.Join(err, parquet.Write(&columnar, []struct{ A float64 }{{1}})); err != nil {
		t.Fatal(err)
	}
	for format, file := range map[string][]byte{
		"CSV": []byte(text), "UTF-16": []byte("\xff\xfea\x00\n\x001\x00\n\x00"), "gzip": gzipped.Bytes(), "zstd": zstandard.Bytes(), "Parquet": columnar.Bytes(),
	} {
		for cut := range min(len(file), 64) {
			err := Inspect(io.Discard, "object", Options{Remote: outage(file[:cut])})
			if !errors.Is(err, errOutage) || inputerr.Is(err) {
				t.Errorf("%s after %d bytes: got %v", format, cut, err)
			}
		}
	}
}
