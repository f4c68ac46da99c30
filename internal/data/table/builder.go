package table

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// A Builder makes a table of rows that come as named values. Text is read by the
// rules of a file's cells, and names match as a header's do. It keeps its memory
// from one table to the next, and is for one goroutine at a time.
type Builder struct {
	options Options
	indexes map[string]int
	columns []builderColumn
	table   Table
	block   block // places the cells, for messages

	others []namedValue // of the present row, whose names are not exactly a column's
	err    error        // the first, which ends the table
}

type namedValue struct {
	name  string
	value Value
}

// builderColumn is a column so far.
type builderColumn struct {
	Column         // whose Numbers has a value for each row, of whatever kind it is
	text   []byte  // the cells that are yet to be read, each followed by a zero
	bounds []int32 // as in cells, down to the last row with text
	piece  piece
	rules  columnRules
}

// NewBuilder takes columns of different names, each a Number, a Time or a Category.
func NewBuilder(want []Want, o Options) *Builder {
	b := &Builder{options: o, indexes: make(map[string]int, len(want)), columns: make([]builderColumn, len(want))}
	names := make([]string, len(want))
	for i, w := range want {
		names[i] = w.Name
	}
	rulesOf := o.rules(named("", names))
	for i, w := range want {
		b.indexes[w.Name], b.columns[i].Column = i, Column{Name: w.Name, Kind: w.Kind}
		b.columns[i].rules = rulesOf(w.Name)
		b.table.Columns = append(b.table.Columns, &b.columns[i].Column)
	}
	b.block.file = new(file)
	b.Reset(0)
	return b
}

// Reset starts a table, whose first row has some before it as messages count. The last table must be out of use.
func (b *Builder) Reset(before int) {
	for i := range b.columns {
		c := &b.columns[i]
		c.Numbers, c.text, c.bounds = c.Numbers[:0], c.text[:0], append(c.bounds[:0], -1)
	}
	b.block.start, b.block.lines = before, append(b.block.lines[:0], 0, uint64(before+1))
	b.table.Rows, b.table.Start, b.table.places = 0, before, places{append(b.table.files[:0], fileStart{}), b.block.lines}
	b.others = slices.Delete(b.others, 0, len(b.others))
	b.err = nil
}

// Wants reports whether a name is exactly a column's.
func (b *Builder) Wants(name string) bool {
	_, ok := b.indexes[name]
	return ok
}

// Set gives the present row a value. A name that is no column's is ignored.
func (b *Builder) Set(name string, v Value) {
	if i, ok := b.indexes[name]; ok {
		b.Put(i, v)
	} else if len(b.others) < maxColumns {
		b.others = append(b.others, namedValue{normalize(name), v})
	}
}

// Put is Set for a column's index.
func (b *Builder) Put(column int, v Value) {
	c, row := &b.columns[column], b.table.Rows
	switch {
	case v.unfit:
		b.refuse(c, v.text)
	case len(c.Numbers) > row:
		b.refuse(c, "it is given twice")
	case v.numeric && (c.Kind == Number && !math.IsInf(v.number, 0) || math.IsNaN(v.number)):
		c.Numbers = append(c.Numbers, v.number)
	case len(c.text)+len(v.text) > maxTextBytes:
		b.refuse(c, fmt.Sprintf("the column holds more than %d MiB; give fewer rows at a time", maxTextBytes>>20))
	default:
		c.pad(row)
		c.Numbers, c.text = append(c.Numbers, math.NaN()), append(c.text, v.spelling()...)
		c.pad(row + 1)
	}
}

// pad ends cells until there are so many.
func (c *builderColumn) pad(rows int) {
	for len(c.bounds) <= rows {
		c.bounds, c.text = append(c.bounds, int32(len(c.text))), append(c.text, 0)
	}
}

func (b *Builder) refuse(c *builderColumn, problem string) {
	if row := b.table.Rows; b.err == nil {
		b.err = &CellError{b.block.start + row, c.Name, inputerr.Errorf("%s, column %s: %s", b.table.Where(row), quoted(c.Name), problem)}
	}
}

// EndRow completes the present row, and returns the table's first error so far. The row must
// have named every column: a misspelt name would otherwise pass for a missing value.
func (b *Builder) EndRow() error {
	for i := range b.columns {
		if len(b.columns[i].Numbers) == b.table.Rows && b.err == nil {
			b.putAlike(i)
		}
	}
	b.others = slices.Delete(b.others, 0, len(b.others))
	b.table.Rows++
	return b.err
}

// putAlike fills a column from the value whose name differs only as a header's may.
func (b *Builder) putAlike(column int) {
	c := &b.columns[column]
	for _, other := range b.others {
		if strings.EqualFold(other.name, c.Name) {
			b.Put(column, other.value)
		}
	}
	if len(c.Numbers) == b.table.Rows {
		b.refuse(c, "it is absent; name it with a null or empty value if it is missing")
	}
}

// Positions finds each wanted column among the names of something, as it would in a file's header.
func Positions(what string, names []string, want []Want) (positions []int, err error) {
	f := named(what, names)
	positions = make([]int, len(want))
	for i, w := range want {
		if positions[i], err = f.find(w.Name); err != nil {
			return nil, err
		}
	}
	return positions, nil
}

// Table reads the rows that have been ended. It may be called once, and its result lasts until Reset.
func (b *Builder) Table() (*Table, error) {
	if b.err != nil {
		return nil, b.err
	}
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	var first firstError
	for i := range b.columns {
		c := &b.columns[i]
		if c.Kind == Number {
			c.rules.words.blankNumbers(c.Numbers, point)
		}
		if c.Kind == Category || len(c.text) > 0 {
			if bad := b.read(c, room); bad != nil {
				b.block.locate(bad)
				first.add(bad.row, bad.explain(c.Name, ""))
			}
		}
	}
	return &b.table, first.err
}

// read takes in a column's text. Where a file's reader would ask for a flag, it asks for a clearer cell.
func (b *Builder) read(c *builderColumn, room *scratch) *badCell {
	c.pad(b.table.Rows)
	in, p := cells{text: view(c.text), bounds: c.bounds, stride: 1, rows: b.table.Rows, literal: true, words: c.rules.words}, &c.piece
	if c.Kind == Number {
		in.mark = in.ownMark(c.rules, &b.options).decimalMark
	}
	switch p.read(&in, c.Kind, room); c.Kind {
	case Category:
		c.Codes, c.Values = p.codes, p.values
		return p.bad
	case Time:
		order := dateOrder{given: b.options.Dates, trained: c.rules.order}
		order.observe(p, &b.block)
		if order.assume(); order.has(monthFirst) {
			copy(p.numbers, p.swapped)
		}
		if p.bad == nil && order.open() {
			p.bad = order.undecided()
			p.bad.problem = "could have the day or the month first; write it as 2024-01-31"
		}
	default:
		if p.bad != nil && (couldBeThousands(p.bad.text) || markShown(p.bad.text) != unsettled) {
			p.bad.problem = "has a comma or a point that could be misread; give it as a number, or write it as 1234.5"
		}
	}
	for row, x := range p.numbers {
		if !math.IsNaN(x) {
			c.Numbers[row] = x
		}
	}
	return p.bad
}
