package table

import "github.com/lockstep-train/lockstep/internal/fault"

// sampleRow is a record near the top of the file that is not blank.
type sampleRow struct {
	cells []string
	line  int
	end   int // offset of the next record
}

// sample splits the top of the file with one separator, up to the first fault.
func sample(src *source, text string, last bool, separator byte) (rows []sampleRow, err error) {
	if !last {
		text = wholeRecords(text, separator)
	}
	s := scanner{chunk: chunk{text, src.line}, separator: separator}
	var cells []span
	for s.more() && len(rows) < sampleRows {
		row := sampleRow{line: s.line}
		if cells, err = s.record(cells[:0]); err != nil {
			return rows, fault.Inputf("%s, line %d: %w", src.name, row.line, err)
		}
		row.cells, row.end = make([]string, len(cells)), s.pos
		for i, at := range cells {
			row.cells[i] = s.cell(at)
		}
		if usedWidth(row.cells) > 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// usualWidth returns the commonest number of cells, and how many rows have it.
func usualWidth(rows []sampleRow) (width, votes int) {
	count := map[int]int{}
	for _, row := range rows {
		n := len(row.cells)
		if count[n]++; count[n] > votes {
			width, votes = n, count[n]
		}
	}
	return width, votes
}

// usedWidth counts cells up to the last that is not empty.
func usedWidth(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// sampleColumn is the top of one column, less its missing cells.
type sampleColumn struct {
	cells   []string
	numeric bool // most cells are meant as numbers
}

func sampleColumns(rows []sampleRow, width int) []sampleColumn {
	columns := make([]sampleColumn, width)
	for _, row := range rows {
		for i, cell := range row.cells[:min(width, len(row.cells))] {
			if !isMissingNumber(cell) {
				columns[i].cells = append(columns[i].cells, cell)
			}
		}
	}
	for i, column := range columns {
		numbers := 0
		for _, cell := range column.cells {
			if meantAsNumber(cell) {
				numbers++
			}
		}
		columns[i].numeric = 2*numbers > len(column.cells)
	}
	return columns
}
