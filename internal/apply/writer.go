package apply

import (
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/table"
)

// A Writer writes predictions as CSV, after some leading columns.
type Writer struct {
	csv    *csv.Writer
	target *features.Target
	record []string
}

// Header names the columns of a prediction.
func Header(target *features.Target) []string {
	header := []string{"prediction"}
	for _, class := range target.Classes {
		header = append(header, "probability_"+class)
	}
	return header
}

// NewWriter starts with the header line.
func NewWriter(out io.Writer, target *features.Target, leading []string) *Writer {
	w := &Writer{csv: csv.NewWriter(out), target: target}
	w.write(slices.Concat(leading, Header(target)))
	return w
}

// Row writes the leading cells and a row's prediction. Flush reports any error.
func (w *Writer) Row(leading []string, prediction []float64) {
	w.record = append(w.record[:0], leading...)
	if w.target.Classes != nil {
		w.record = append(w.record, w.target.Classes[floats.MaxIdx(prediction)])
		for _, p := range prediction {
			w.record = append(w.record, strconv.FormatFloat(p, 'g', -1, 32))
		}
	} else {
		w.record = append(w.record, w.amount(prediction[0]))
	}
	w.write(w.record)
}

// amount writes the decimals that a float32 output can tell apart, however large the target's mean.
func (w *Writer) amount(x float64) string {
	_, exponent := math.Frexp(w.target.Scale)
	return strconv.FormatFloat(x, 'f', max(0, (24-exponent)*3/10+1), 64)
}

func (w *Writer) write(record []string) {
	for i, cell := range record {
		record[i] = inert(cell)
	}
	_ = w.csv.Write(record) // the error stays in the writer
}

// inert puts an apostrophe before text that a spreadsheet would run as a formula.
func inert(cell string) string {
	if len(cell) < 2 || !strings.ContainsRune("=+-@\t\r", rune(cell[0])) {
		return cell
	}
	if _, isNumber := table.ParseNumber(strings.Replace(cell, ",", ".", 1)); isNumber {
		return cell
	}
	return "'" + cell
}

// Flush writes out what is buffered and returns the first error so far.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}
