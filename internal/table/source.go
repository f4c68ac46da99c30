package table

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockstep-train/lockstep/internal/fault"
)

const (
	// chunkBytes keeps a chunk and the positions of its cells in one core's
	// cache while it is parsed column by column.
	chunkBytes = 256 << 10
	// maxRowBytes is far above any real row. It stops an unclosed quote from
	// pulling the rest of a large file into memory.
	maxRowBytes = 16 << 20
	// bufferBytes spares the system the decoder's 4 KiB reads.
	bufferBytes = 64 << 10
	gzipMagic   = "\x1f\x8b"
)

// source turns a file's bytes into UTF-8 text and hands it out in chunks.
type source struct {
	name      string
	in        io.Reader
	pending   []byte // read but not handed out; starts at a record
	line      int    // of pending's first byte
	ended     bool   // nothing follows pending
	chunkSize int
}

// chunk is a run of whole records.
type chunk struct {
	text string
	line int // of text's first byte
}

func newSource(name string, r io.Reader) (*source, error) {
	buffered := bufio.NewReaderSize(r, bufferBytes)
	magic, err := buffered.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, readError(name, err)
	}
	r = buffered
	if string(magic) == gzipMagic {
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, readError(name, err)
		}
	}
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	return &source{name: name, in: r, line: 1, chunkSize: chunkBytes}, nil
}

func readError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fault.Inputf("%s: %w; give the path of a readable CSV file", name, pathErr.Err)
	}
	return fault.Inputf("%s is cut short or damaged (%w); copy or compress it again", name, err)
}

// peek returns the next n bytes, or all that are left, and whether that is the
// end of the file.
func (s *source) peek(n int) (text string, last bool, err error) {
	// io.ReadFull is no use here: it reports a normal end with the same error
	// that gzip gives for a truncated file. The byte past n settles last.
	s.pending = slices.Grow(s.pending, max(0, n+1-len(s.pending)))
	for len(s.pending) <= n && !s.ended {
		got, err := s.in.Read(s.pending[len(s.pending) : n+1])
		s.pending = s.pending[:len(s.pending)+got]
		if s.ended = err == io.EOF; err != nil && !s.ended {
			return "", false, readError(s.name, err)
		}
	}
	return string(s.pending[:min(n, len(s.pending))]), len(s.pending) <= n, nil
}

// skip moves past text, which must be the start of what peek returned.
func (s *source) skip(text string) {
	s.line += countLines(text)
	s.pending = s.pending[:copy(s.pending, s.pending[len(text):])]
}

// next returns the next chunk, or io.EOF after the last.
func (s *source) next(separator byte) (chunk, error) {
	for size := s.chunkSize; ; size = min(2*size, maxRowBytes) {
		text, last, err := s.peek(size)
		if err != nil {
			return chunk{}, err
		}
		if !last {
			text = wholeRecords(text, separator)
		}
		switch {
		case text != "":
			c := chunk{text, s.line}
			s.skip(text)
			return c, nil
		case last:
			return chunk{}, io.EOF
		case size == maxRowBytes:
			return chunk{}, s.longRowError()
		}
	}
}

func (s *source) longRowError() error {
	return fault.Inputf("%s, line %d: the row is longer than %d MiB; look for a quote that is never closed",
		s.name, s.line, maxRowBytes>>20)
}
