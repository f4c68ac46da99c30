package table

import (
	"math"
	"strings"
	"unicode/utf8"
)

const notUTF8 = "is not UTF-8 text; save the file as UTF-8"

// field is a wanted column, found in the header.
type field struct {
	Want
	position int
	mark     decimalMark
}

// piece is one chunk's share of a column. Its Values may repeat, since two
// spellings can stand for one category; join merges them.
type piece struct {
	Column
	hasNumber bool
	stray     *badCell // in an Auto column, the first cell that is no number
}

// badCell is a cell that cannot be read as its column's kind.
type badCell struct {
	line    int
	text    string
	problem string
}

func (g *grid) badCell(row int, text, problem string) *badCell {
	return &badCell{g.lines.line(row), text, problem}
}

// piece reads one column of the grid. An Auto column is read as numbers if it
// can be and otherwise as categories; only the whole file can say which is right.
func (g *grid) piece(f field) (piece, *badCell) {
	switch f.Kind {
	case Text:
		return g.texts(f)
	case Category:
		return g.categories(f)
	}
	p, stray := g.numbers(f)
	if stray == nil || f.Kind == Number {
		return p, stray
	}
	p, bad := g.categories(f)
	p.stray = stray
	return p, bad
}

func (g *grid) numbers(f field) (piece, *badCell) {
	p := piece{Column: Column{Kind: Number, Numbers: make([]float64, g.rows)}}
	missing := "" // the latest spelling: a column seldom has two
	for row := range p.Numbers {
		raw := g.raw(row, f.position)
		value, ok := f.mark.parseShort(raw)
		if !ok && raw != missing {
			text := g.at(row, f.position)
			if value, ok = f.mark.parse(text); !ok {
				if !isMissingNumber(text) {
					problem, _ := whyNotNumber(text)
					return piece{}, g.badCell(row, text, problem)
				}
				missing = raw
			}
		}
		if ok {
			p.hasNumber = true
		} else {
			value = math.NaN()
		}
		p.Numbers[row] = value
	}
	return p, nil
}

func (g *grid) categories(f field) (piece, *badCell) {
	p := piece{Column: Column{Kind: Category, Codes: make([]int32, g.rows)}}
	if g.codes[f.position] == nil {
		g.codes[f.position] = map[string]int32{}
	}
	codes := g.codes[f.position]
	defer clear(codes)
	for row := range p.Codes {
		raw := g.raw(row, f.position)
		code, known := codes[raw]
		if !known {
			text := g.at(row, f.position)
			if !utf8.ValidString(text) {
				return piece{}, g.badCell(row, text, notUTF8)
			}
			if code = -1; !IsMissing(text) {
				code = int32(len(p.Values))
				p.Values = append(p.Values, CategoryValue(text))
			}
			codes[raw] = code
		}
		p.Codes[row] = code
	}
	return p, nil
}

func (g *grid) texts(f field) (piece, *badCell) {
	p := piece{Column: Column{Kind: Text, Texts: make([]string, g.rows)}}
	for row := range p.Texts {
		p.Texts[row] = g.at(row, f.position)
		if !utf8.ValidString(p.Texts[row]) {
			return piece{}, g.badCell(row, p.Texts[row], notUTF8)
		}
	}
	return p, nil
}

// join puts together column i of some blocks, whose pieces are all of one kind.
func join(name string, blocks []*block, i, rows int) *Column {
	c := &Column{Name: name, Kind: blocks[0].pieces[i].Kind}
	switch c.Kind {
	case Number:
		c.Numbers = make([]float64, 0, rows)
	case Category:
		c.Codes = make([]int32, 0, rows)
	default:
		c.Texts = make([]string, 0, rows)
	}
	codes := map[string]int32{}
	var recode []int32
	for _, b := range blocks {
		p := &b.pieces[i]
		c.Numbers = append(c.Numbers, p.Numbers...)
		c.Texts = append(c.Texts, p.Texts...)
		recode = append(recode[:0], -1)
		for _, value := range p.Values {
			code, known := codes[value]
			if !known {
				code = int32(len(c.Values))
				codes[value] = code
				c.Values = append(c.Values, strings.Clone(value)) // or it would keep its chunk alive
			}
			recode = append(recode, code)
		}
		for _, code := range p.Codes {
			c.Codes = append(c.Codes, recode[code+1])
		}
	}
	return c
}
