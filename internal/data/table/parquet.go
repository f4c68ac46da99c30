package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// parquetMagic includes the start of the first page's header, so that a CSV file may begin with PAR1.
const parquetMagic = "PAR1\x15"

// pandas gives these names to an unnamed index.
var parquetIndexName = regexp.MustCompile(`^__index_level_\d+__$`)

// parquetRows reads the wanted columns of a Parquet file side by side, a page of each at a time.
type parquetRows struct {
	name      string
	in        *watchedReaderAt
	file      *parquet.File
	options   *Options
	units     map[string]time.Duration // of the columns that hold durations
	cursors   []*cursor
	rows      int64 // in all row groups
	done      int64
	blockRows int
}

// decodeSafely explains the library's errors and panics, which a damaged file or a failed read causes.
func decodeSafely(name string, reads *readFailure, do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !inputerr.Is(err) {
			err = reads.explain(name, err)
		}
	}()
	return do()
}

func openParquet(name string, in io.ReaderAt, size int64, o *Options) (*file, error) {
	r := &parquetRows{name: name, in: &watchedReaderAt{ReaderAt: in}, options: o}
	f := &file{origin: origin{name, "row"}, rowSource: r, firstLine: 1}
	return f, decodeSafely(name, &r.in.readFailure, func() (err error) {
		r.file, err = parquet.OpenFile(r.in, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err != nil && strings.Contains(err.Error(), "no DecryptionConfig") { // the library has no value for this error
			return unsupportedParquet(name, "encryption")
		} else if err != nil {
			return err
		}
		columns := r.file.Root().Columns()
		if len(columns) > maxColumns {
			return inputerr.Errorf("%s has %w", name, errTooWide)
		}
		pandas := pandasTypes(r.file)
		if r.units, err = durationUnits(r.file, pandas, o.Conventions); err != nil {
			return err
		}
		names := make([]string, len(columns))
		for i, column := range columns {
			switch label := normalize(column.Name()); {
			case !column.Leaf() || column.Repeated():
				o.notef("%s: the column %s is nested (a list, map or record), so it is left out", name, quoted(label))
			case isIndex(i, label) || parquetIndexName.MatchString(label):
				names[i] = nameIndex(name, 0, indexKind(column.Type()), o) // it comes first in the file's CSV twin
			default:
				names[i] = cmp.Or(label, numberedName(i))
				if strings.HasPrefix(pandas[column.Name()], "period[") {
					o.notef("%s: the column %s holds periods, which are read as their ordinal numbers, counted from 1970", name, quoted(label))
				}
			}
		}
		if f.nameColumns(names, o); len(f.names) == 0 {
			return inputerr.Errorf("%s has no columns of plain values; flatten its nested ones", name)
		}
		for _, group := range r.file.RowGroups() {
			r.rows += group.NumRows()
		}
		r.blockRows = min(4096, blockBytes(len(columns))/4/len(columns))
		return nil
	})
}

func (r *parquetRows) choose(fields []*field, positions []int) {
	halves := map[string]bool{} // the library takes these for bytes
	for _, element := range r.file.Metadata().Schema {
		if _, half := element.LogicalType.Value.(*format.Float16Type); half {
			halves[element.Name] = true
		}
	}
	cursors := map[int]*cursor{}
	for i, position := range positions {
		if position < 0 {
			continue
		}
		c := cursors[position]
		if c == nil {
			c = &cursor{column: r.file.Root().Columns()[position], groups: r.file.RowGroups(), fields: map[int]*field{}, rules: fields[i].rules}
			c.mark.decimalMark = point
			c.half, c.unit = halves[c.column.Name()], r.units[c.column.Name()]
			cursors[position], r.cursors, c.optional = c, append(r.cursors, c), true
		}
		c.optional = c.optional && fields[i].optional
		c.fields[i] = fields[i]
	}
}

func (r *parquetRows) next(b *block) error {
	if r.done >= r.rows {
		return io.EOF
	}
	rows := int(min(int64(r.blockRows), r.rows-r.done))
	errs := make([]error, len(r.cursors))
	parallel.For(len(errs), func(i int) {
		c := r.cursors[i]
		if !c.abandoned {
			errs[i] = decodeSafely(r.name, &r.in.readFailure, func() error { return c.read(b, rows, r.options) })
		}
		if c.abandoned || c.optional && inputerr.Is(errs[i]) {
			c.abandoned, errs[i] = true, nil
			for place, f := range c.fields {
				f.absent, b.columns[place] = true, constantCells("", rows)
			}
		} else if inputerr.Is(errs[i]) {
			errs[i] = cmp.Or(r.unsupported(c.column), errs[i])
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	b.rows, b.length = rows, rows
	b.lines.add(0, 0)
	r.done += int64(rows)
	return nil
}

func (r *parquetRows) split(*block, *scratch) {}

func (r *parquetRows) bytesRead() int64 {
	return int64(float64(r.done) / float64(max(1, r.rows)) * float64(r.file.Size()))
}

// cursor is a position in one column.
type cursor struct {
	column *parquet.Column
	fields map[int]*field     // that read it, by their place in a block
	groups []parquet.RowGroup // yet to be started
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	buffer []parquet.Value

	half  bool          // it holds 16-bit floats
	unit  time.Duration // if it holds durations
	mark  columnMark
	rules columnRules

	optional, abandoned bool // only Optional columns read it, and it has proved unreadable
}

// readers is formatterOf and numberOf, with what the column's type does not tell.
func (c *cursor) readers() (formatter, func(parquet.Value) float64) {
	t := c.column.Type()
	number, unit := numberOf(t), c.unit
	if clock, ok := logicalType(t).(*format.TimeType); ok && unit > 0 { // as fastparquet stores a duration
		number, unit = func(v parquet.Value) float64 { return float64(signed(v)) }, clock.Unit.Value.Duration()
	}
	var seconds func(parquet.Value) float64
	switch converted := t.ConvertedType(); {
	case c.half:
		return appendHalf, number
	case converted != nil && *converted == deprecated.Interval:
		seconds = intervalSeconds
	case unit > 0 && number != nil:
		perSecond := float64(time.Second / unit)
		seconds = func(v parquet.Value) float64 { return number(v) / perSecond }
	default:
		return formatterOf(t), number
	}
	return func(b []byte, v parquet.Value) []byte { return appendFloat(b, seconds(v), 64) }, seconds
}

// read spells the next rows as a CSV file would, so that one set of rules types
// both. Numbers that are wanted only as numbers are not formatted.
func (c *cursor) read(b *block, rows int, o *Options) error {
	first := c.pages == nil
	appendText, number := c.readers()
	asText := number == nil
	for _, f := range c.fields {
		asText = asText || f.Kind != Number && !f.unneeded.Load()
	}
	out := cells{bounds: []int32{-1}, stride: 1, rows: rows, literal: true}
	if number != nil {
		out.numbers = make([]float64, 0, rows)
	}
	var text []byte
	for left := rows; left > 0; {
		values, err := c.some(left)
		if err != nil {
			return err
		}
		left -= len(values)
		for _, v := range values {
			if number != nil {
				x := math.NaN()
				if !v.IsNull() {
					x = number(v)
				}
				out.numbers = append(out.numbers, x)
			}
			if !asText {
				continue
			}
			if !v.IsNull() {
				text = appendText(text, v)
			}
			out.bounds, text = append(out.bounds, int32(len(text))), append(text, 0)
			if len(text) > maxTextBytes {
				return inputerr.Errorf("%s, column %s: %s hold more than %d MiB; leave the column out",
					b.file.name, quoted(c.column.Name()), phrase.Count(rows, "successive cell"), maxTextBytes>>20)
			}
		}
	}
	out.text = view(text)
	if first && holdsText(c.column.Type()) {
		c.mark = out.ownMark(c.rules, o)
	}
	out.mark, out.style = c.mark.decimalMark, c.mark.style
	for i := range c.fields {
		b.columns[i] = out
	}
	return nil
}

// maxTextBytes keeps the offsets of a block's cells within 32 bits.
const maxTextBytes = 1 << 30

// some returns the next values, n at most, which are valid until the next call.
func (c *cursor) some(n int) (_ []parquet.Value, err error) {
	for {
		switch {
		case c.values != nil:
			c.buffer = resized(c.buffer, min(n, 256))
			got, err := c.values.ReadValues(c.buffer)
			if errors.Is(err, io.EOF) {
				c.values, err = nil, nil
			} else if got == 0 && err == nil {
				err = io.ErrNoProgress
			}
			return c.buffer[:got], err
		case c.pages != nil:
			parquet.Release(c.page)
			if c.page, err = c.pages.ReadPage(); err == nil {
				c.values = c.page.Values()
			} else if errors.Is(err, io.EOF) {
				err, c.pages = c.pages.Close(), nil
			}
			if err != nil {
				return nil, err
			}
		case len(c.groups) > 0:
			c.pages, c.groups = c.groups[0].ColumnChunks()[c.column.Index()].Pages(), c.groups[1:]
		default:
			return nil, fmt.Errorf("column %s has too few values", quoted(c.column.Name()))
		}
	}
}
