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
}

var namedOrders = map[string]timeForm{"dmy": dayFirst, "mdy": monthFirst}

func (d *dateOrder) has(form timeForm) bool {
	return d.first[form] != nil || d.given != "" && namedOrders[d.given] == form
}

// open reports whether some dates so far could still be read in two ways.
func (d *dateOrder) open() bool { return d.has(eitherOrder) && !d.has(dayFirst) && !d.has(monthFirst) }

// weigh takes in the next piece. It makes a cell that contradicts an earlier
// one the piece's bad cell, and p.numbers right unless the order is still open.
func (d *dateOrder) weigh(p *piece, b *block) {
	for _, s := range p.sightings {
		if d.first[s.form] != nil {
			continue
		}
		cell := &badCell{row: s.row, text: strings.Clone(s.text)}
		b.locate(cell)
		if cell.problem = d.conflict(s.form); cell.problem != "" {
			p.bad, p.numbers = cell, p.numbers[:s.row]
			break
		}
		d.first[s.form] = cell
	}
	if d.has(monthFirst) {
		copy(p.numbers, p.swapped)
	}
}

func (d *dateOrder) conflict(form timeForm) string {
	if named, given := namedOrders[d.given]; given && form != named && (form == dayFirst || form == monthFirst) {
		return "does not fit --dates " + d.given + "; correct it or the flag"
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
