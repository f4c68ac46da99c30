// Package table reads CSV and Parquet files into typed columns.
//
// The top of a CSV file settles its layout: separator, header and decimal marks.
// The rows are cut into blocks, which are parsed on all cores and gathered in
// file order. Neither results nor errors depend on where the cuts fall or on the
// number of threads. A file that could mean two things is refused with an error
// from inputerr.Errorf, never guessed at.
package table

import (
	"errors"
	"io"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/parallel"
)

// Kind is how a column's cells are read.
type Kind int

// The kinds.
const (
	Auto     Kind = iota // Number, Time or Category, whichever the cells call for
	Number               // finite numbers
	Category             // labels, each stored once
	Text                 // cells as written
	Time                 // dates, with or without a time, or times of day
	Key                  // a hash of each label, for columns with any number of them
	Optional             // as Auto, but ReadAll gives a nil column, and says nothing, if it is refused or some file lacks it
)

func (k Kind) String() string {
	return [...]string{"auto", "number", "category", "text", "time", "key", "optional"}[k]
}

// Codes that are no index into Values.
const (
	Missing int32 = -1
	Other   int32 = -2 // a value that first came after Values was full
)

// MaxValues is the most distinct values that ReadAll keeps of one category. It
// keeps fewer if they are long or the table is wide.
const MaxValues = 100_000

// Want asks for one column. A name may be wanted twice, with different kinds.
type Want struct {
	Name string
	Kind Kind
}

// Column holds one column's cells, in the fields that belong to its kind.
type Column struct {
	Name string // as the header spells it
	Kind Kind   // never Auto

	// Numbers has one value per row, NaN where missing and never infinite: a
	// Number; a Time in seconds since 1970, or since midnight if it has no date,
	// less any zone offset; or a Key's 53-bit hash of Fold(CategoryValue(cell)).
	Numbers []float64

	Codes      []int32  // Category: one per row, an index into Values, Missing or Other
	Values     []string // Category: the distinct values in order of first appearance
	Overflowed bool     // Category: some of Codes are Other, as none are in a batch

	Texts []string // Text: one per row, trimmed, with spellings of missing kept
}

// Table is all the rows of the input, or one batch of them.
type Table struct {
	Name    string // the path that was opened, for messages
	Rows    int
	Start   int // the rows before a batch
	Columns []*Column
	// Conventions are how ReadAll read it, for a model to keep. A batch has none.
	Conventions Conventions
	places
	arrays []io.Closer
}

// Keep cuts the Numbers and Codes that ReadAll gave down to some rows, which are then
// numbered from 0 in this order, and frees the rest. The table forgets their lines.
// It must have no Text column.
func (t *Table) Keep(rows []int32) error {
	arrays := make([]io.Closer, len(t.Columns))
	err := parallel.Try(len(arrays), func(i int) (err error) {
		if c := t.Columns[i]; c == nil {
			return nil
		} else if c.Kind == Category {
			arrays[i], err = keep(&c.Codes, rows)
		} else {
			arrays[i], err = keep(&c.Numbers, rows)
		}
		return err
	})
	if err != nil {
		return err
	}
	err = t.Close()
	t.Rows, t.places, t.arrays = len(rows), places{}, slices.DeleteFunc(arrays, func(a io.Closer) bool { return a == nil })
	return err
}

func keep[T spool.Element](cells *[]T, rows []int32) (io.Closer, error) {
	const chunkRows = 8192 // worth a system call
	kept, err := spool.New[T](len(rows))
	chunk := make([]T, min(len(rows), chunkRows))
	for first := 0; first < len(rows) && err == nil; first += chunkRows {
		some := rows[first:min(first+chunkRows, len(rows))]
		for i, row := range some {
			chunk[i] = (*cells)[row]
		}
		err = kept.WriteAt(chunk[:len(some)], first)
	}
	if err == nil {
		*cells, err = kept.Slice()
	}
	return kept, err
}

// Close frees the Numbers and Codes that ReadAll gave, which must not be used
// afterwards. A table that is needed until the process ends need not be closed.
func (t *Table) Close() (err error) {
	for _, array := range t.arrays {
		err = errors.Join(err, array.Close())
	}
	return err
}
