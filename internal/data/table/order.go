package table

import (
	"fmt"
	"regexp"
	"strings"
)

// dateOrder follows a Time column down the input to learn whether its days or
// its months come first. The top would not do: in a log, the first day above 12
// can be a million rows down. Until then, pieces carry both readings.
type dateOrder struct {
	given string              // by --dates
	first [timeForms]*badCell // the first cell of each form, with no problem yet

	trained     string // the order of the training table, for a column that never shows its own
	maxWaitRows int    // the rows that may wait for that, or 0 for any number
	assumed     bool   // trained has been taken
}

var namedOrders = map[string]timeForm{"dmy": dayFirst, "mdy": monthFirst}

func (d *dateOrder) has(form timeForm) bool {
	return d.first[form] != nil || d.given != "" && namedOrders[d.given] == form || d.assumed && namedOrders[d.trained] == form
}

// assume takes the training table's order, if there is one and the order is still open.
func (d *dateOrder) assume() { d.assumed = d.assumed || d.trained != "" && d.open() }

// overdue reports whether the rows above this one are more than can wait for the order.
func (d *dateOrder) overdue(row int) bool {
	return d.maxWaitRows > 0 && d.open() && row > d.first[eitherOrder].row+d.maxWaitRows
}

// settled returns the order that the column's dates were read in, or "" if none needed one.
func (d *dateOrder) settled() string {
	for name, form := range namedOrders {
		if d.first[form] != nil || d.has(form) && d.first[eitherOrder] != nil {
			return name
		}
	}
	return ""
}

// open reports whether some dates so far could still be read in two ways.
func (d *dateOrder) open() bool { return d.has(eitherOrder) && !d.has(dayFirst) && !d.has(monthFirst) }

// observe takes in the next piece. It makes a cell that contradicts an earlier
// one the piece's bad cell, and p.numbers right unless the order is still open.
func (d *dateOrder) observe(p *piece, b *block) {
	for _, s := range p.examples {
		if d.first[s.form] != nil {
			continue
		}
		if d.overdue(b.start + s.row) {
			d.assume()
		}
		cell := &badCell{row: s.row, text: strings.Clone(s.text)}
		b.locate(cell)
		if cell.problem = d.conflict(s.form); cell.problem != "" {
			p.bad, p.numbers = cell, p.numbers[:s.row]
			break
		}
		d.first[s.form] = cell
	}
	if d.overdue(b.start + len(p.numbers)) {
		d.assume()
	}
	if d.has(monthFirst) {
		copy(p.numbers, p.swapped)
	}
}

func (d *dateOrder) conflict(form timeForm) string {
	switch {
	case form != dayFirst && form != monthFirst:
	case d.given != "" && form != namedOrders[d.given]:
		return "does not fit --dates " + d.given + "; correct it or the flag"
	case d.assumed && form != namedOrders[d.trained]:
		return "has day and month in another order than the training table, whose order was taken for the rows above; pass --dates dmy or --dates mdy"
	}
	for other, cell := range d.first {
		switch other := timeForm(other); {
		case cell == nil:
		case (form == clockOnly) != (other == clockOnly):
			return fmt.Sprintf("cannot be in one column with %s (%s), as only one has a date; correct one of them", quoted(cell.text), cell.where)
		case min(form, other) == dayFirst && max(form, other) == monthFirst:
			return fmt.Sprintf("has day and month in another order than %s (%s); write all the dates in one way", quoted(cell.text), cell.where)
		}
	}
	return ""
}

// shortDate matches 24/01/15, which some countries write for January 2024.
var shortDate = regexp.MustCompile(`^\d\d[-/.]\d\d[-/.]\d\d\b`)

// noteShortYears tells how such dates were taken, since no cell can rule out that the year is first.
func (d *dateOrder) noteShortYears(column string, o *Options) {
	if cell := d.first[dayFirst]; cell != nil && d.given == "" && shortDate.MatchString(cell.text) {
		o.notef("%s, column %s: %s is read as day, month, year; if the year is first, save it with four digits",
			cell.where, quoted(column), quoted(cell.text))
	}
}

// undecided returns the cell to complain of if the order stays open.
func (d *dateOrder) undecided() *badCell {
	cell := *d.first[eitherOrder]
	cell.problem = "could have the day or the month first, and the column does not show which; pass --dates dmy or --dates mdy"
	return &cell
}
