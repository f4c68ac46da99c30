package table

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
)

// heldCells bounds the batches that wait for a date that shows the order of day and month.
const heldCells = 4 << 20

// errStopped ends the reading once the caller wants no more batches.
var errStopped = errors.New("table: stopped")

// Batches yields the rows in file order, a bounded number at a time, and stops
// after an error. No kind in want may be Auto. Each batch numbers its categories
// afresh, and stays valid after the next is yielded.
func (r *Reader) Batches(want []Want) iter.Seq2[*Table, error] {
	return func(yield func(*Table, error) bool) {
		if err := r.eachBatch(want, yield); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func (r *Reader) eachBatch(want []Want, yield func(*Table, error) bool) error {
	s, err := r.newBatcher(want)
	if err != nil {
		return err
	}
	err = r.eachBlock(s.fields, func(b *block) error {
		defer r.recycled.Put(b)
		if err := s.add(b, r.name); err != nil {
			return err
		}
		return s.release(yield)
	})
	if err == nil {
		err = s.finish(yield)
	}
	for i, f := range s.fields {
		s.orders[i].noteShortYears(f.Name, &r.options)
	}
	return err
}

// batcher makes a Table of each block.
type batcher struct {
	fields  []*field
	orders  []dateOrder
	held    []*Table
	swapped [][][]float64 // for each field whose order is open, its other reading in the last few of held
}

func (r *Reader) newBatcher(want []Want) (*batcher, error) {
	s := &batcher{swapped: make([][][]float64, len(want))}
	rulesOf := r.options.rules(r.first)
	for _, w := range want {
		name, err := r.Find(w.Name)
		if err != nil {
			return nil, err
		}
		if w.Kind == Auto {
			return nil, fmt.Errorf("table: column %s needs a kind to be read in batches", quoted(name))
		}
		rules := rulesOf(name)
		s.fields = append(s.fields, &field{Want: Want{name, w.Kind}, rules: rules})
		s.orders = append(s.orders, dateOrder{given: r.options.Dates, trained: rules.order, maxWaitRows: heldCells / len(want)})
	}
	return s, nil
}

func (s *batcher) add(b *block, name string) error {
	t := &Table{Name: name, Rows: b.rows, Start: b.start, places: places{[]fileStart{{0, b.file.origin}}, slices.Clone(b.lines)}}
	var first firstError
	for i, f := range s.fields {
		p, c := &b.pieces[i], &Column{Name: f.Name, Kind: f.Kind}
		switch f.Kind {
		case Category:
			d := newDictionary(math.MaxInt32, math.MaxInt)
			c.Codes = d.recode(p, nil)
			c.Values = d.values
		case Text:
			c.Texts = slices.Clone(p.values)
		case Time:
			if row, late := s.order(i, b); late {
				first.add(row, s.orders[i].undecided().explain(f.Name, ""))
			}
			fallthrough
		default:
			c.Numbers = slices.Clone(p.numbers)
		}
		if b.locate(p.bad); p.bad != nil {
			first.add(p.bad.row, p.bad.explain(f.Name, ""))
		}
		t.Columns = append(t.Columns, c)
	}
	s.held = append(s.held, t)
	return first.err
}

// order observes a Time's piece and corrects the batches that waited for it. It
// reports whether the order was still open at the last row that they can wait for.
func (s *batcher) order(i int, b *block) (deadline int, late bool) {
	d, p := &s.orders[i], &b.pieces[i]
	if d.observe(p, b); d.open() {
		s.swapped[i] = append(s.swapped[i], slices.Clone(p.swapped))
	} else {
		s.correct(i)
	}
	if d.given != "" || d.trained != "" || !d.has(eitherOrder) {
		return 0, false
	}
	deadline, unsettledRows := d.first[eitherOrder].row+d.maxWaitRows, b.start+len(p.numbers)
	if proof := cmp.Or(d.first[dayFirst], d.first[monthFirst]); proof != nil {
		unsettledRows = proof.row
	}
	return deadline, unsettledRows > deadline
}

// correct gives the batches that waited for a field's order their right reading.
func (s *batcher) correct(i int) {
	for n, t := range s.held[len(s.held)-len(s.swapped[i]):] {
		if s.orders[i].has(monthFirst) {
			t.Columns[i].Numbers = s.swapped[i][n]
		}
	}
	s.swapped[i] = nil
}

// finish settles the orders that the input has left open, as the training table had them, and yields the last batches.
func (s *batcher) finish(yield func(*Table, error) bool) error {
	for i := range s.orders {
		d := &s.orders[i]
		if d.assume(); d.open() {
			return d.undecided().explain(s.fields[i].Name, "")
		}
		s.correct(i)
	}
	return s.release(yield)
}

// release yields the batches that are held, unless they must still wait for an order.
func (s *batcher) release(yield func(*Table, error) bool) error {
	if slices.ContainsFunc(s.orders, func(d dateOrder) bool { return d.open() }) {
		return nil
	}
	for _, batch := range s.held {
		if !yield(batch, nil) {
			return errStopped
		}
	}
	s.held = nil
	return nil
}
