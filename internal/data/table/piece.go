package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

const notUTF8 = "is not UTF-8 text; save the file as UTF-8, or name its encoding, as in --encoding windows-1252"

// cells is one block's share of a column, as the file has it.
type cells struct {
	text string
	// Cell i lies strictly between the offsets bounds[i*stride] and the next.
	// They hold no pointer, so the collector need not look at them.
	bounds       []int32
	stride, rows int
	literal      bool // quotes are part of a cell
	mark         decimalMark
	style        markStyle
	words        *missingWords
	numbers      []float64 // the cells, if the file stores them as numbers
}

// raw returns a cell with its quotes and spaces.
func (c *cells) raw(row int) string {
	return c.text[c.bounds[row*c.stride]+1 : c.bounds[row*c.stride+1]]
}

func (c *cells) at(row int) string {
	if c.literal {
		return trim(c.raw(row))
	}
	return unquote(c.raw(row))
}

// piece is one block's share of a column, read as one kind down to its first bad
// cell. Its strings and slices last only until the block is recycled.
type piece struct {
	numbers  []float64
	swapped  []float64     // numbers, but with months first where a date could have either order
	examples []timeExample // in the order of their rows
	codes    []int32
	values   []string // what codes stand for, or each row of a Text
	bad      *badCell
}

// timeExample is the first cell of a piece to have some form.
type timeExample struct {
	form timeForm
	row  int
	text string
}

// badCell is a cell that cannot be read as its column's kind.
type badCell struct {
	row           int    // in the block, and in the whole input once it is located
	where         string // once it is located
	text, problem string
}

func (c *badCell) explain(column, advice string) error {
	return &CellError{c.row, column, inputerr.Errorf("%s, column %s: %s %s%s", c.where, quoted(column), quoted(c.text), c.problem, advice)}
}

// A CellError is an input error in one cell, whose place its message also gives.
type CellError struct {
	Row    int // among all the input's rows, from 0
	Column string
	Err    error
}

func (e *CellError) Error() string { return e.Err.Error() }
func (e *CellError) Unwrap() error { return e.Err }

func (p *piece) refuse(row int, text, problem string) {
	p.bad = &badCell{row: row, text: strings.Clone(text), problem: problem}
	p.numbers = p.numbers[:min(row, len(p.numbers))]
	p.swapped = p.swapped[:min(row, len(p.swapped))]
	p.codes = p.codes[:min(row, len(p.codes))]
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (p *piece) read(c *cells, kind Kind, room *scratch) {
	*p = piece{numbers: p.numbers[:0], swapped: p.swapped[:0], examples: p.examples[:0], codes: p.codes[:0], values: p.values[:0]}
	switch kind {
	case Number:
		p.readNumbers(c, &room.numbers)
		p.refuseValues(c)
	case Time:
		p.readTimes(c)
		p.refuseValues(c)
	case Text:
		p.readTexts(c)
	case Key:
		p.readCategories(c, &room.seen)
		p.hashCategories()
	default:
		p.readCategories(c, &room.seen)
	}
}

func (p *piece) readNumbers(c *cells, known *numberCache) {
	p.numbers = resized(p.numbers, c.rows)
	if c.numbers != nil {
		copy(p.numbers, c.numbers)
		c.words.blankNumbers(p.numbers, point)
		if row := slices.IndexFunc(p.numbers, func(x float64) bool { return math.IsInf(x, 0) }); row >= 0 {
			text := fmt.Sprint(p.numbers[row])
			p.refuse(row, text, whyNotNumber(text))
		}
		return
	}
	for row := 0; ; row++ {
		if row = c.parseWords(p.numbers, row, known); row == c.rows {
			break
		}
		text := c.at(row)
		value, ok := c.mark.parse(text)
		if !ok {
			value = math.NaN()
			if isMissingNumber(text) {
				known.addMissing(text, c.mark)
			} else if !c.words.has(text) { // which is never remembered, since all columns share known
				p.refuse(row, text, whyNotNumber(text))
				break
			}
		}
		p.numbers[row] = value
	}
	c.words.blankNumbers(p.numbers, c.mark)
}

func (p *piece) readTimes(c *cells) {
	p.numbers, p.swapped = resized(p.numbers, c.rows), resized(p.swapped, c.rows)
	var seen [timeForms]bool
	codes := c.words.times()
	for row := range c.rows {
		text := c.at(row)
		m, ok := parseTime(text)
		switch {
		case !ok && isMissingNumber(text), c.words != nil && (c.words.has(text) || ok && m.form != eitherOrder && slices.Contains(codes, m.seconds)):
			m.seconds, m.swapped = math.NaN(), math.NaN()
		case !ok:
			p.refuse(row, text, "is not a date or a time in a form that is read; write it as 2024-01-31 or 2024-01-31 13:45, or leave the cell empty")
			return
		case !seen[m.form]:
			seen[m.form] = true
			p.examples = append(p.examples, timeExample{m.form, row, text})
		}
		p.numbers[row], p.swapped[row] = m.seconds, m.swapped
	}
}

// readCategories may repeat a value, since two spellings can stand for one.
func (p *piece) readCategories(c *cells, seen *spellings) {
	p.codes = resized(p.codes, c.rows)
	seen.reset()
	for row := 0; ; row++ {
		if row = seen.lookUp(c, p.codes, row); row == c.rows {
			return
		}
		text, code := c.at(row), Missing
		if !utf8.ValidString(text) {
			p.refuse(row, text, notUTF8)
			return
		}
		if !c.words.isMissing(text) {
			code = int32(len(p.values))
			p.values = append(p.values, CategoryValue(text))
		}
		p.codes[row] = code
		seen.add(c.raw(row), row, code)
	}
}

func (p *piece) hashCategories() {
	const exactBits = 53
	for i, value := range p.values {
		p.values[i] = Fold(value)
	}
	for _, code := range p.codes {
		key := math.NaN()
		if code != Missing {
			key = float64(xxhash.Sum64String(p.values[code]) >> (64 - exactBits))
		}
		p.numbers = append(p.numbers, key)
	}
}

func (p *piece) readTexts(c *cells) {
	for row := range c.rows {
		text := c.at(row)
		if !utf8.ValidString(text) {
			p.refuse(row, text, notUTF8)
			return
		}
		p.values = append(p.values, strings.Clone(text)) // the caller keeps each
	}
}

// firstError keeps the error of the earliest row, which is the same wherever blocks are cut.
type firstError struct {
	row int
	err error
}

func (f *firstError) add(row int, err error) {
	if err != nil && (f.err == nil || row < f.row) {
		f.row, f.err = row, err
	}
}

// constantCells has no stride, so every row is the same cell.
func constantCells(text string, rows int) cells {
	return cells{text: text, bounds: []int32{-1, int32(len(text))}, rows: rows, literal: true, mark: point}
}
