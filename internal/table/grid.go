package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/fault"
)

var totalLabels = []string{"total", "totals", "grand total", "sum", "total:"}

// grid is a chunk split into rows of data, each as wide as the header.
type grid struct {
	chunk
	cells  []span
	width  int
	rows   int
	lines  lineIndex
	totals []int // the lines of rows that are labelled as totals

	// codes is room for each column's categories. It outlives the chunk, since
	// growing a map costs more than filling it.
	codes map[int]map[string]int32
}

func (g *grid) at(row, column int) string { return g.cell(g.cells[row*g.width+column]) }

// raw returns a cell with its quotes and spaces, for loops that can often do
// without removing them.
func (g *grid) raw(row, column int) string {
	at := g.cells[row*g.width+column]
	return g.text[at.start:at.end]
}

// split fills g from c, leaving out blank rows and repeats of the header. After
// an error g holds the rows above the faulty one.
func (r *Reader) split(c chunk, g *grid) error {
	*g = grid{chunk: c, cells: g.cells[:0], width: len(r.names), codes: g.codes}
	s := scanner{chunk: c, separator: r.separator}
	for s.more() {
		line, start := s.line, len(g.cells)
		cells, err := s.record(g.cells)
		if err != nil {
			return fault.Inputf("%s, line %d, cell %d: %w", r.src.name, line, len(cells)-start+1, err)
		}
		row := cells[start:]
		first := slices.IndexFunc(row, func(at span) bool { return g.cell(at) != "" })
		if first < 0 || r.repeatsHeader(g, row) {
			continue
		}
		if problem := r.misfit(g, row); problem != "" {
			return fault.Inputf("%s, line %d: %s", r.src.name, line, problem)
		}
		if oneOf(totalLabels, g.cell(row[first])) {
			g.totals = append(g.totals, line)
		}
		g.cells = slices.Grow(cells, max(0, g.width-len(row)))[:start+g.width] // cells past the row are unnamed, so never read
		g.lines.add(g.rows, line)
		g.rows++
	}
	return nil
}

// repeatsHeader finds the header again where files were joined end to end.
func (r *Reader) repeatsHeader(g *grid, row []span) bool {
	for i, name := range r.names {
		if name != "" && (i >= len(row) || !strings.EqualFold(g.cell(row[i]), name)) {
			return false
		}
	}
	return true
}

// misfit says why a row does not fit under the header, or returns "". Even an
// empty cell too many is refused: it is how an unquoted separator shows when it
// pushes an empty last cell over the edge.
func (r *Reader) misfit(g *grid, row []span) string {
	if len(row) != len(r.names) && len(row) != r.rowWidth {
		advice := "put quotes around any cell that holds a separator"
		if len(row) < len(r.names) {
			advice = "complete or remove the row"
		}
		return fmt.Sprintf("the row has %s but the header on line %d has %d; %s: %s", count(len(row), "cell"), r.line,
			len(r.names), advice, quoted(g.text[row[0].start:row[len(row)-1].end]))
	}
	for _, i := range r.unnamed {
		if i < len(row) && g.cell(row[i]) != "" {
			return fmt.Sprintf("cell %d holds %s but the header on line %d has no name for it; "+
				"give every column a name, in one line at the top of the file", i+1, quoted(g.cell(row[i])), r.line)
		}
	}
	return ""
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
