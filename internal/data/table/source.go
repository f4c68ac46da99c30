package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

const (
	// maxRowBytes is far above any real row. It stops an unclosed quote from
	// pulling the rest of a large file into memory.
	maxRowBytes = 16 << 20
	// bufferBytes spares the system the decoders' 4 KiB reads.
	bufferBytes = 64 << 10

	gzipMagic  = "\x1f\x8b"
	zstdMagic  = "\x28\xb5\x2f\xfd"
	pzstdMagic = "\x50\x2a\x4d\x18" // a skippable frame, with which parallel zstd starts
)

var errLongRow = lineError(fmt.Sprintf(": the row is longer than %d MiB; look for a quote that is never closed", maxRowBytes>>20))

// source turns a file's bytes into UTF-8 text and returns it in chunks.
type source struct {
	name      string
	raw       countingReader
	in        io.Reader
	pending   []byte // read but not yet returned; starts at a record
	ended     bool   // nothing follows pending
	chunkSize int
	room      int // the least by which pending grows: for a short input, just enough to hold it
}

type countingReader struct {
	io.Reader
	readFailure
	n int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	c.note(err)
	return n, err
}

func (s *source) bytesRead() int64 { return s.raw.n }

func newSource(name string, in io.Reader, encodingName string) (s *source, err error) {
	decoding := encoding.Nop
	if encodingName != "" {
		if decoding, err = htmlindex.Get(encodingName); err != nil {
			return nil, inputerr.Errorf("--encoding %s is not known; give a name such as windows-1252, latin1, shift_jis, gbk or utf-16le", quoted(encodingName))
		}
		if decoding == unicode.UTF8 { // its decoder would hide bad bytes
			decoding = encoding.Nop
		}
	}
	s = &source{name: name, raw: countingReader{Reader: in}, room: maxRowBytes}
	if size, _ := sizeOf(in); size > 0 { // only a hint
		s.room = int(min(size+1, maxRowBytes))
	}
	var magic string
	switch s.in, magic, err = sniff(&s.raw, s.room); {
	case strings.HasPrefix(magic, gzipMagic):
		s.in, err = gzip.NewReader(s.in)
	case magic == zstdMagic || magic == pzstdMagic:
		s.in, err = zstd.NewReader(s.in, zstd.WithDecoderConcurrency(1)) // so it starts no goroutine, and needs no Close
	}
	if err == nil {
		s.in, magic, err = sniff(s.in, s.room)
	}
	if err != nil {
		return nil, s.raw.explain(name, err)
	}
	// Every byte-order mark starts this high. Plain text is spared two copies.
	if decoding != encoding.Nop || magic >= "\xef" {
		s.in = transform.NewReader(s.in, unicode.BOMOverride(decoding.NewDecoder()))
	}
	return s, nil
}

// Packed reports whether bytes start as a compressed or Parquet file does, and so may stand for text of any length.
func Packed(start []byte) bool {
	return slices.ContainsFunc([]string{gzipMagic, zstdMagic, pzstdMagic, parquetMagic}, func(magic string) bool { return strings.HasPrefix(view(start), magic) })
}

// sniff returns a stream's first bytes, and a reader that still gives them.
func sniff(in io.Reader, room int) (io.Reader, string, error) {
	buffered := bufio.NewReaderSize(in, min(room, bufferBytes))
	magic, err := buffered.Peek(len(zstdMagic))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffered, string(magic), err
}

// peek returns the next n bytes, or all that are left, and whether that is the
// end of the file. The text is valid until the next chunk is taken.
func (s *source) peek(n int) (text string, last bool, err error) {
	// io.ReadFull is no use here: it reports a normal end with the same error
	// that gzip gives for a truncated file. The byte past n settles last.
	for len(s.pending) <= n && !s.ended {
		if had := len(s.pending); had == cap(s.pending) || s.room > n {
			s.pending = slices.Grow(s.pending, min(n+1-had, max(had, s.room)))
		}
		got, err := s.in.Read(s.pending[len(s.pending):min(n+1, cap(s.pending))])
		s.pending = s.pending[:len(s.pending)+got]
		if s.ended = err == io.EOF; err != nil && !s.ended {
			return "", false, s.raw.explain(s.name, err)
		}
	}
	return view(s.pending[:min(n, len(s.pending))]), len(s.pending) <= n, nil
}

// chunk returns the next run of whole records, or io.EOF after the last. It
// trades the buffer that they were read into for a spare one.
func (s *source) chunk(spare []byte, separator byte) ([]byte, error) {
	for size := s.chunkSize; ; size = min(2*size, maxRowBytes) {
		text, last, err := s.peek(size)
		if err != nil {
			return nil, err
		}
		if !last {
			text = wholeRecords(text, separator)
		}
		switch {
		case text != "":
			chunk, rest := s.pending[:len(text)], s.pending[len(text):]
			if len(rest) > len(chunk) { // only where the layout or a long row read far ahead
				s.pending = rest
				return append(spare[:0], chunk...), nil
			}
			s.pending = resized(spare, len(rest))
			copy(s.pending, rest)
			return chunk, nil
		case last:
			return nil, io.EOF
		case size == maxRowBytes:
			return nil, errLongRow
		}
	}
}
