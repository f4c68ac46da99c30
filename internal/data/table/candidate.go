package table

import (
	"errors"
	"math"
)

// candidate collects the pieces of one field: a column read as one of the kinds that it may have.
type candidate struct {
	field
	index int      // among a block's pieces
	bad   *badCell // where it ended

	numbers store[float64]
	present int // of numbers, counted only until an Auto column is settled
	style   markStyle

	order    dateOrder
	swapped  store[float64] // the other reading of the last rows, while order is open
	openRows int

	codes      store[int32]
	dictionary *dictionary
	recoded    []int32

	texts []string
}

// valueBytes is shared among all the columns of a table for their Values, but
// each has enough for a thousand or so.
const valueBytes, leastValueBytes = 48 << 20, 32 << 10

func newCandidate(w Want, rules columnRules, columns int, dates string) *candidate {
	t := &candidate{field: field{Want: w, rules: rules}, order: dateOrder{given: dates, trained: rules.order}}
	batch := storeBatch(columns)
	t.numbers.batch, t.swapped.batch, t.codes.batch = batch, batch, batch
	if w.Kind == Category {
		t.dictionary = newDictionary(MaxValues, max(leastValueBytes, valueBytes/max(columns, 4)))
	}
	return t
}

func (t *candidate) add(b *block) (err error) {
	p := &b.pieces[t.index]
	switch t.Kind {
	case Category:
		t.recoded = t.dictionary.recode(p, t.recoded)
		err = t.codes.add(t.recoded)
	case Text:
		t.texts = append(t.texts, p.values...)
	case Time:
		err = errors.Join(t.observe(p, b), t.numbers.add(p.numbers))
	case Number:
		t.style |= b.columns[t.index].style
		fallthrough
	default:
		err = t.numbers.add(p.numbers)
	}
	b.locate(p.bad)
	t.bad = p.bad
	return err
}

// observe keeps both readings of dates until their order is known, and then the right one.
func (t *candidate) observe(p *piece, b *block) error {
	if t.order.observe(p, b); t.order.open() {
		t.openRows += b.rows
		return t.swapped.add(p.swapped)
	}
	return t.correct(b.start)
}

// correct gives the rows that waited for the order, which end before this one, their right reading.
func (t *candidate) correct(end int) error {
	if t.openRows == 0 {
		return nil
	}
	from := end - t.openRows
	t.openRows = 0
	swapped, err := t.swapped.slice()
	if err == nil && t.order.has(monthFirst) {
		if err = t.numbers.flush(); err == nil {
			err = t.numbers.WriteAt(swapped, from)
		}
	}
	return errors.Join(err, t.swapped.Close())
}

func (t *candidate) countPresent(b *block) {
	for _, x := range b.pieces[t.index].numbers {
		if !math.IsNaN(x) {
			t.present++
		}
	}
}

func (t *candidate) column() (c *Column, err error) {
	c = &Column{Name: t.Name, Kind: t.Kind, Texts: t.texts}
	switch t.Kind {
	case Category:
		c.Values, c.Overflowed = t.dictionary.values, t.dictionary.overflowed
		c.Codes, err = t.codes.slice()
	case Number, Time, Key:
		c.Numbers, err = t.numbers.slice()
	}
	t.dictionary = nil // the Table keeps the candidate, for Close
	return c, err
}

// Close frees what the candidate holds, and tells the parsers to skip its field.
func (t *candidate) Close() error {
	t.unneeded.Store(true)
	t.dictionary = nil
	return errors.Join(t.numbers.Close(), t.swapped.Close(), t.codes.Close())
}
