package table

import (
	"errors"
	"math"
)

// track gathers the pieces of one field.
type track struct {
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

func newTrack(w Want, rules columnRules, columns int, dates string) *track {
	t := &track{field: field{Want: w, rules: rules}, order: dateOrder{given: dates, trained: rules.order}}
	batch := storeBatch(columns)
	t.numbers.batch, t.swapped.batch, t.codes.batch = batch, batch, batch
	if w.Kind == Category {
		t.dictionary = newDictionary(MaxValues, max(leastValueBytes, valueBytes/max(columns, 4)))
	}
	return t
}

func (t *track) add(b *block) (err error) {
	p := &b.pieces[t.index]
	switch t.Kind {
	case Category:
		t.recoded = t.dictionary.recode(p, t.recoded)
		err = t.codes.add(t.recoded)
	case Text:
		t.texts = append(t.texts, p.values...)
	case Time:
		err = errors.Join(t.weigh(p, b), t.numbers.add(p.numbers))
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

// weigh keeps both readings of dates until their order is known, and then the right one.
func (t *track) weigh(p *piece, b *block) error {
	if t.order.weigh(p, b); t.order.open() {
		t.openRows += b.rows
		return t.swapped.add(p.swapped)
	}
	return t.correct(b.start)
}

// correct gives the rows that waited for the order, which end before this one, their right reading.
func (t *track) correct(end int) error {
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

func (t *track) countPresent(b *block) {
	for _, x := range b.pieces[t.index].numbers {
		if !math.IsNaN(x) {
			t.present++
		}
	}
}

func (t *track) column() (c *Column, err error) {
	c = &Column{Name: t.Name, Kind: t.Kind, Texts: t.texts}
	switch t.Kind {
	case Category:
		c.Values, c.Overflowed = t.dictionary.values, t.dictionary.overflowed
		c.Codes, err = t.codes.slice()
	case Number, Time, Key:
		c.Numbers, err = t.numbers.slice()
	}
	t.dictionary = nil // the Table keeps the track, for Close
	return c, err
}

// Close frees what the track holds, and tells the parsers to skip its field.
func (t *track) Close() error {
	t.idle.Store(true)
	t.dictionary = nil
	return errors.Join(t.numbers.Close(), t.swapped.Close(), t.codes.Close())
}
