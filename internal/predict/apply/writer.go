package apply

import (
	"bufio"
	"io"

	"github.com/lockstep-train/lockstep/internal/data/features"
)

// A Writer writes predictions as CSV one at a time, after some leading columns.
type Writer struct {
	out    *bufio.Writer
	format *Format
}

// NewWriter starts with the header line.
func NewWriter(out io.Writer, target *features.Target, leading []string) *Writer {
	w := &Writer{bufio.NewWriterSize(out, 64<<10), CSV(target, leading)}
	_, _ = w.out.WriteString(w.format.head) // the error stays in the writer
	return w
}

// Row writes the leading cells and a row's prediction. Flush reports any error.
func (w *Writer) Row(leading []string, prediction []float64) {
	_, _ = w.out.Write(w.format.appendRow(w.out.AvailableBuffer(), leading, prediction))
}

// Flush writes out what is buffered and returns the first error so far.
func (w *Writer) Flush() error { return w.out.Flush() }
