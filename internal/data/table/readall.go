package table

import (
	"cmp"
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/parallel"
)

// maxRows lets callers number rows with 32 bits.
const maxRows = math.MaxInt32

// ReadAll reads the wanted columns, in the order of want. Other columns may hold
// anything. An Auto column with no values at all is a Category with no Values.
// Numbers and Codes may lie in temporary files, and must not be changed.
func (r *Reader) ReadAll(want []Want) (*Table, error) {
	t, problems, err := r.readAll(want, false)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(problems...); err != nil {
		_ = t.Close() // err says more
		return nil, err
	}
	return t, nil
}

// tableCollector joins blocks into a Table.
type tableCollector struct {
	table    *Table
	columns  []*columnCollector
	lines    store[uint64]
	reserved bool
	tolerant bool // a bad cell spoils only its column
}

// readAll returns, beside the table, the error of each column that it lacks.
func (r *Reader) readAll(want []Want, tolerant bool) (t *Table, problems []error, err error) {
	g := &tableCollector{table: &Table{Name: r.name}, tolerant: tolerant}
	g.lines.batch = storeBatch(1)
	g.table.arrays = append(g.table.arrays, &g.lines)
	var fields []*field
	rulesOf := r.options.rules(r.first)
	for _, w := range want {
		if w.Name, err = r.Find(w.Name); err != nil {
			return nil, nil, err
		}
		c := newColumnCollector(w, rulesOf(w.Name), len(r.first.names), r.options.Dates)
		for _, candidate := range c.candidates {
			candidate.index, fields = len(fields), append(fields, &candidate.field)
			g.table.arrays = append(g.table.arrays, candidate)
		}
		g.columns = append(g.columns, c)
	}

	// Collecting writes to disk, so it has a goroutine of its own and leaves this one to read.
	blocks, collectErr := make(chan *block, 2), make(chan error, 1)
	go func() {
		defer close(collectErr)
		for b := range blocks {
			if err := g.add(b); err != nil {
				collectErr <- err
				return
			}
			r.recycled.Put(b)
		}
	}()
	err = r.eachBlock(fields, func(b *block) error {
		select {
		case blocks <- b:
			return nil
		case err := <-collectErr:
			return err
		}
	})
	close(blocks)
	if err = cmp.Or(<-collectErr, err); err == nil {
		problems, err = g.finish()
	}
	if err != nil {
		_ = g.table.Close() // err says more
		return nil, nil, err
	}
	used := slices.DeleteFunc(g.columns, func(c *columnCollector) bool { return c.last().optional })
	for _, c := range used {
		c.last().order.noteShortYears(c.last().Name, &r.options)
		c.noteWord(&r.options)
	}
	g.table.Conventions = r.conventions(used)
	return g.table, problems, nil
}

func (g *tableCollector) add(b *block) error {
	t := g.table
	if b.rows > maxRows-t.Rows {
		return inputerr.Errorf("%s has more than %d rows, the most that can be read at once; give a sample of it", t.Name, maxRows)
	}
	errs := make([]error, len(g.columns))
	parallel.For(len(errs), func(i int) { errs[i] = g.columns[i].add(b) })
	var first firstError
	for _, c := range g.columns {
		if c.bad != nil && !g.tolerant && !c.last().optional {
			first.add(c.bad.row, c.problem())
		}
	}
	if n := len(t.files); n == 0 || t.files[n-1].origin != b.file.origin {
		t.files = append(t.files, fileStart{t.Rows, b.file.origin})
	}
	b.lines.shift(t.Rows, 0)
	t.Rows += b.rows
	return cmp.Or(first.err, cmp.Or(errs...), g.lines.add(b.lines), g.reserve(b.share))
}

// reserve sizes the columns once, when enough has been read to foretell the rows.
func (g *tableCollector) reserve(share float64) (err error) {
	const enoughCells, enoughShare, margin = 2 << 20, 0.25, 1.2
	if g.reserved || share < enoughShare && g.table.Rows < enoughCells/max(1, len(g.columns)) {
		return nil
	}
	g.reserved, share = true, cmp.Or(share, 1.0/16) // a stream that has run this long is probably much longer
	rows := int(min(maxRows, margin*float64(g.table.Rows)/share))
	for _, c := range g.columns {
		err = cmp.Or(err, c.last().numbers.reserve(rows), c.last().codes.reserve(rows))
	}
	return err
}

func (g *tableCollector) finish() (problems []error, err error) {
	n := len(g.columns)
	g.table.Columns, problems = make([]*Column, n), make([]error, n)
	errs := make([]error, n)
	parallel.For(n, func(i int) {
		g.table.Columns[i], errs[i] = g.columns[i].finish(g.table.Rows)
		problems[i] = g.columns[i].problem()
	})
	g.table.lines, err = g.lines.slice()
	return problems, cmp.Or(err, cmp.Or(errs...))
}
