package table

import (
	"fmt"
	"sort"
)

// origin is a file as messages name it.
type origin struct {
	name string
	unit string // what its positions count: "line" or "row"
}

func (o origin) at(line int) string {
	if o.name == "" { // the rows are a Builder's
		return fmt.Sprint("row ", line)
	}
	return fmt.Sprintf("%s, %s %d", o.name, o.unit, line)
}

// places says where each of some rows came from.
type places struct {
	files []fileStart
	lines lineIndex
}

type fileStart struct {
	row int
	origin
}

// Where names the file and the line on which a row starts, as "file, line 12",
// or as "file, row 12" for Parquet. Both count from 1.
func (p *places) Where(row int) string {
	i := sort.Search(len(p.files), func(i int) bool { return p.files[i].row > row })
	if i == 0 { // the table was not read from a file
		return origin{}.at(row + 1)
	}
	return p.files[i-1].at(p.lines.line(row))
}

// lineIndex maps rows to lines. It lists only the rows that do not start on the
// line after their predecessor's, each followed by its line. That is tiny for
// most files, but not for one with line breaks in its cells, so it is a flat
// array that can be spooled.
type lineIndex []uint64

func (x lineIndex) line(row int) int {
	i := 2 * sort.Search(len(x)/2, func(i int) bool { return int(x[2*i]) > row })
	return int(x[i-1]) + row - int(x[i-2])
}

// add notes a row's line. Rows must come in order.
func (x *lineIndex) add(row, line int) {
	if n := len(*x); n == 0 || int((*x)[n-1])+row-int((*x)[n-2]) != line {
		*x = append(*x, uint64(row), uint64(line))
	}
}

func (x lineIndex) shift(rows, lines int) {
	for i := 0; i < len(x); i += 2 {
		x[i] += uint64(rows)
		x[i+1] += uint64(lines)
	}
}
