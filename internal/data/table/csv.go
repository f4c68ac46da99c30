package table

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/lockstep-train/lockstep/internal/phrase"
)

var totalLabels = []string{"total", "totals", "grand total", "sum", "total:"}

// csvRows reads the rows below a CSV file's header.
type csvRows struct {
	*layout
	*source
	unnamed   []int // positions that must stay empty
	positions []int // of each field
}

func openCSV(name string, in io.Reader, o *Options) (*file, error) {
	src, err := newSource(name, in, o.Encoding)
	if err != nil {
		return nil, err
	}
	l, err := readLayout(src, o)
	if err != nil {
		return nil, err
	}
	src.chunkSize = blockBytes(l.width)
	rows := &csvRows{layout: l, source: src}
	for i := range max(l.width, l.rowWidth) {
		if i >= l.width || l.columns[i] == "" && !isIndex(i, l.header[i]) {
			rows.unnamed = append(rows.unnamed, i)
		}
	}
	f := &file{origin: origin{name, "line"}, rowSource: rows, headerLine: l.headerLine, firstLine: l.firstLine}
	f.nameColumns(l.columns, o)
	return f, nil
}

func (r *csvRows) choose(_ []*field, positions []int) { r.positions = positions }

func (r *csvRows) next(b *block) (err error) {
	b.buffer, err = r.chunk(b.buffer, r.separator)
	return err
}

// view makes a string of bytes that do not change while it is in use.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// split leaves out blank rows and repeats of the header, and stops at a malformed row.
func (r *csvRows) split(b *block, room *scratch) {
	s := scanner{text: view(b.buffer), separator: r.separator}
	bounds, stride := room.bounds[:0], r.width+1
	for ; s.more(); b.length = s.line {
		start := len(bounds)
		grown, err := s.record(bounds)
		row := record{s.text, grown[start:]}
		if err != nil {
			b.err = lineError(fmt.Sprintf(", cell %d: %v", row.width()+1, err))
			break
		}
		first := row.firstFilled()
		if first == "" && !r.quotesEmptyCells(row) {
			if row.width() > 1 {
				b.empty++
			}
			continue
		}
		if first != "" && r.repeatsHeader(row) {
			continue
		}
		if problem := r.misfit(row); problem != "" {
			b.err = lineError(": " + problem)
			break
		}
		if oneOf(totalLabels, first) {
			b.totals = append(b.totals, b.rows)
		}
		bounds = slices.Grow(grown, max(0, r.width-row.width()))[:start+stride] // cells past the row are unnamed, so never read
		b.lines.add(b.rows, b.length)
		b.rows, b.emptyAbove = b.rows+1, b.empty
	}
	room.bounds = bounds
	for i, position := range r.positions {
		b.columns[i] = cells{text: s.text, bounds: bounds[min(position, len(bounds)):], stride: stride, rows: b.rows,
			mark: r.marks[position].decimalMark, style: r.marks[position].style}
	}
}

// quotesEmptyCells reports whether an empty row was written on purpose, as
// pandas writes "" for a missing value that would otherwise be a blank line.
func (r *csvRows) quotesEmptyCells(row record) bool {
	return r.fits(row) && strings.Contains(row.raw(), `"`)
}

func (r *csvRows) fits(row record) bool { return row.width() == r.width || row.width() == r.rowWidth }

// repeatsHeader finds the header again where files were joined end to end.
func (r *csvRows) repeatsHeader(row record) bool {
	for i, name := range r.header {
		if name != "" && (i >= row.width() || !strings.EqualFold(row.cell(i), name)) {
			return false
		}
	}
	return r.header != nil
}

// misfit says why a row does not fit under the header, or returns "". Even an
// empty cell too many is refused: it is how an unquoted separator shows when it
// pushes an empty last cell over the edge.
func (r *csvRows) misfit(row record) string {
	n := row.width()
	if !r.fits(row) {
		model, advice := "others have", "put quotes around any cell that holds a separator"
		if r.header != nil {
			model = fmt.Sprintf("the header on line %d has", r.headerLine)
		}
		if n < r.width {
			advice = "complete or remove the row"
		}
		return fmt.Sprintf("the row has %s but %s %d; %s, or pass --separator if it is not %q: %s", phrase.Count(n, "cell"), model,
			r.width, advice, string(rune(r.separator)), quoted(row.raw()))
	}
	for _, i := range r.unnamed {
		if i < n && row.cell(i) != "" {
			return fmt.Sprintf("cell %d holds %s but the header on line %d has no name for it; "+
				"give every column a name, in one line at the top of the file", i+1, quoted(row.cell(i)), r.headerLine)
		}
	}
	return ""
}
