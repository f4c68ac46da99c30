package table

import "strings"

// dictionary numbers a category's values across pieces, by first appearance.
type dictionary struct {
	values     []string
	codes      map[string]int32
	maxValues  int
	room       int // bytes
	overflowed bool
	recoded    []int32
}

// valueOverhead is a string's header. Counting it bounds short values too.
const valueOverhead = 16

func newDictionary(maxValues, room int) *dictionary {
	return &dictionary{codes: map[string]int32{}, maxValues: maxValues, room: room}
}

// recode writes to out the dictionary's code for each of a piece's rows.
func (d *dictionary) recode(p *piece, out []int32) []int32 {
	d.recoded = append(d.recoded[:0], Missing)
	for _, value := range p.values {
		code, known := d.codes[value]
		switch {
		case known:
		case len(d.values) == d.maxValues || d.room <= 0:
			code, d.overflowed = Other, true
		default:
			code, value = int32(len(d.values)), strings.Clone(value)
			d.codes[value], d.values = code, append(d.values, value)
			d.room -= len(value) + valueOverhead
		}
		d.recoded = append(d.recoded, code)
	}
	out = resized(out, len(p.codes))
	for row, code := range p.codes {
		out[row] = d.recoded[code-Missing]
	}
	return out
}
