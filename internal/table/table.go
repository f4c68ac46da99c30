// Package table reads delimited text files into typed columns.
//
// The top of a file settles its layout: separator, header and decimal marks.
// The rest is cut into chunks of whole records, which are parsed on all cores
// and joined in file order. Neither results nor errors depend on where the cuts
// fall or on the number of threads. A file that could mean two things is
// refused with an error from fault.Inputf, never guessed at.
package table

import (
	"fmt"
	"sort"
)

// Kind is how a column's cells are read.
type Kind int

// The kinds.
const (
	Auto     Kind = iota // Number or Category, whichever the cells call for
	Number               // finite numbers
	Category             // labels, each stored once
	Text                 // cells as written
	Time                 // dates and times of day
	Key                  // a hash of each label, for columns with any number of them
)

// Codes that are no index into Values.
const (
	Missing int32 = -1
	Other   int32 = -2 // a value that came after Values was full
)

// MaxValues is the most distinct values that ReadAll keeps of one category.
const MaxValues = 100_000

func (k Kind) String() string {
	return [...]string{"auto", "number", "category", "text", "time", "key"}[k]
}

// Want asks for one column. A name may be wanted twice, with different kinds.
type Want struct {
	Name string
	Kind Kind
}

// Column holds one column's cells, in the fields that belong to its kind.
type Column struct {
	Name    string    // as the header spells it
	Kind    Kind      // never Auto
	Numbers []float64 // Number: one per row, NaN where missing, never infinite
	Codes   []int32   // Category: one per row, an index into Values or -1 where missing
	Values  []string  // Category: the distinct values in order of first appearance
	Texts   []string  // Text: one per row, trimmed, with spellings of missing kept

	// Overflowed says that some of Codes are Other. In a batch none are.
	Overflowed bool
}

// Table is all the rows of a file, or one batch of them.
type Table struct {
	Name    string // the file's path, for messages
	Rows    int
	Columns []*Column
	lines   lineIndex
}

// Where names the file and the line on which a row starts.
func (t *Table) Where(row int) string { return fmt.Sprintf("%s, line %d", t.Name, t.lines.line(row)) }

// lineIndex maps rows to lines. It lists only the rows that do not start on the
// line after their predecessor's, so it is tiny for an ordinary file.
type lineIndex []lineJump

type lineJump struct{ row, line int }

func (x lineIndex) line(row int) int {
	from := lineJump{row: 0, line: 2} // just below a header on line 1
	if i := sort.Search(len(x), func(i int) bool { return x[i].row > row }); i > 0 {
		from = x[i-1]
	}
	return from.line + row - from.row
}

// add notes a row's line. Rows must come in order.
func (x *lineIndex) add(row, line int) {
	if n := len(*x); n == 0 || (*x)[n-1].line+row-(*x)[n-1].row != line {
		*x = append(*x, lineJump{row, line})
	}
}
