package table

import (
	"errors"
	"fmt"
	"slices"
)

// columnCollector is a wanted column being read. No text is kept to be read again, so
// an Auto column starts with a candidate for each kind that it could be. It settles on
// Number or Time if that candidate reads its first values, wherever in the input
// they are. A column that neither can read is a Category, unless at the end the
// cells that stopped them prove to be typos.
type columnCollector struct {
	auto       bool
	candidates []*candidate // the last is the one to use, once the others have ended
	settling   int          // how many first values
	bad        *badCell     // why the column is refused
	word       *badCell     // the first that is no number, in a Category that is mostly numbers

	// others samples, for each alternative, the cells that a full dictionary did not keep.
	others [2]tally
}

const (
	firstValues = 1000
	// firstCells lowers that in a wide table, to bound what its candidates hold.
	firstCells = 500_000
	// otherStep is the rows between samples of Other cells. It is prime, so as
	// not to keep step with a table's own periods.
	otherStep = 101
)

func newColumnCollector(w Want, rules columnRules, columns int, dates string) *columnCollector {
	kinds := []Kind{w.Kind}
	auto := w.Kind == Auto || w.Kind == Optional
	if auto {
		kinds = []Kind{Number, Time, Category}
	}
	c := &columnCollector{auto: auto, settling: min(firstValues, firstCells/columns)}
	for _, kind := range kinds {
		c.candidates = append(c.candidates, newCandidate(Want{w.Name, kind}, rules, columns, dates))
		c.last().optional = w.Kind == Optional
	}
	return c
}

func (c *columnCollector) last() *candidate { return c.candidates[len(c.candidates)-1] }

// alternatives are the candidates that may yet take the column from its last one.
func (c *columnCollector) alternatives() []*candidate { return c.candidates[:len(c.candidates)-1] }

func (c *columnCollector) add(b *block) (err error) {
	if c.bad != nil {
		return nil
	}
	for _, t := range c.alternatives() {
		if t.bad != nil {
			continue
		}
		err = errors.Join(err, t.add(b))
		if t.countPresent(b); t.present >= c.settling {
			c.bad = t.bad
			return errors.Join(err, c.settle(t))
		}
		if t.bad != nil {
			err = errors.Join(err, t.Close())
		}
	}
	t := c.last()
	err = errors.Join(err, t.add(b))
	if c.bad = t.bad; c.bad != nil {
		return errors.Join(err, t.Close())
	}
	if c.auto && t.Kind == Category && t.dictionary.overflowed {
		c.sampleOthers(b)
	}
	return err
}

func (c *columnCollector) settle(winner *candidate) (err error) {
	for _, t := range c.candidates {
		if t != winner {
			err = errors.Join(err, t.Close())
		}
	}
	c.candidates = []*candidate{winner}
	return err
}

func (c *columnCollector) sampleOthers(b *block) {
	t := c.last()
	p := &b.pieces[t.index]
	for row := (otherStep - b.start%otherStep) % otherStep; row < b.rows; row += otherStep {
		if t.recoded[row] == Other {
			for i, alternative := range c.alternatives() {
				c.others[i].add(alternative.Kind, p.values[p.codes[row]], otherStep)
			}
		}
	}
}

// finish returns the column, or nil if it is refused.
func (c *columnCollector) finish(rows int) (*Column, error) {
	if c.bad != nil || c.last().absent {
		return nil, nil
	}
	// With no number in sight, "None" is a label.
	if i := slices.IndexFunc(c.alternatives(), func(t *candidate) bool { return t.bad == nil && t.present > 0 }); i >= 0 {
		if err := c.settle(c.candidates[i]); err != nil {
			return nil, err
		}
	}
	order := &c.last().order
	if order.assume(); order.open() {
		c.bad = order.undecided()
		return nil, nil
	}
	if err := c.last().correct(rows); err != nil {
		return nil, err
	}
	column, err := c.last().column()
	if err != nil || len(c.alternatives()) == 0 {
		return column, err
	}
	counts := frequencies(column)
	for i, t := range c.alternatives() {
		if t.bad != nil && c.others[i].holds(t.Kind, column, counts) {
			c.bad = t.bad
			return nil, nil
		}
	}
	if mostlyNumbers(column, counts) {
		c.word = c.candidates[0].bad
	}
	return column, c.settle(c.last())
}

func (c *columnCollector) noteWord(o *Options) {
	if c.word != nil {
		o.notef("%s, column %s: %s is the first of many cells that are not numbers, so the column is read as labels, though most of its cells are numbers",
			c.word.where, quoted(c.last().Name), quoted(c.word.text))
	}
}

func (c *columnCollector) problem() error {
	if c.bad == nil || c.last().optional {
		return nil
	}
	name, advice := c.last().Name, ""
	if c.auto {
		advice = ", or pass "
		if c.bad.problem != notUTF8 {
			advice += fmt.Sprintf("--categorical %s to read it as labels or ", quoted(name))
		}
		advice += fmt.Sprintf("--ignore %s to leave the column out", quoted(name))
	}
	return c.bad.explain(name, advice)
}
