package table

import "slices"

// Words among numbers are slips, and so errors, when there are few of them or
// when a few words recur among many different numbers, as "unknown" does among
// prices. Otherwise the column is codes, such as ticket numbers or 2, 4, more.
const (
	strayShare     = 10 // at most one cell in this many
	strayCells     = 2  // or this many, outnumbered, in a file too short for a share
	recurringWords = 3
	manyNumbers    = 20 // more distinct values than a scale or a set of codes has
)

// holdsNumbers reports whether a column read as categories is really one of
// numbers, some of them disguised or replaced by stray words.
func holdsNumbers(c *Column) bool {
	var numbers, words, distinctNumbers, distinctWords int
	for code, n := range frequencies(c) {
		switch value := c.Values[code]; {
		case isMissingNumber(value):
		case meantAsNumber(value):
			numbers += n
			distinctNumbers++
		default:
			words += n
			distinctWords++
		}
		if distinctWords > recurringWords && words*strayShare > len(c.Codes) {
			return false // spares a column of names a million pattern matches
		}
	}
	return numbers > 0 && words*strayShare <= numbers+words ||
		words <= strayCells && words < numbers ||
		distinctWords <= recurringWords && distinctNumbers > manyNumbers
}

// frequencies counts the rows of each of a column's Values.
func frequencies(c *Column) []int {
	counts := make([]int, len(c.Values))
	for _, code := range c.Codes {
		if code >= 0 {
			counts[code]++
		}
	}
	return counts
}

// settle makes all the pieces of each Auto column one kind, and returns each
// column's first cell that is no number. Pieces that were read as numbers have
// lost their spelling, so their chunks are read again.
func (r *Reader) settle(blocks []*block, fields []field) []*badCell {
	strays := make([]*badCell, len(fields))
	var categorical []int
	for i, f := range fields {
		if f.Kind != Auto {
			continue
		}
		if b := slices.IndexFunc(blocks, func(b *block) bool { return b.pieces[i].stray != nil }); b >= 0 {
			strays[i] = blocks[b].pieces[i].stray
		}
		// With no number in sight, "None" is a label.
		if strays[i] != nil || !slices.ContainsFunc(blocks, func(b *block) bool { return b.pieces[i].hasNumber }) {
			categorical = append(categorical, i)
		}
	}
	inParallel(len(blocks), func(n int) {
		b := blocks[n]
		var g *grid
		for _, i := range categorical {
			if b.pieces[i].Kind == Number {
				// Neither step can fail on cells that were read once as numbers.
				if g == nil {
					g = grids.Get().(*grid)
					defer grids.Put(g)
					_ = r.split(b.chunk, g)
				}
				b.pieces[i], _ = g.categories(fields[i])
			}
		}
		b.chunk = chunk{}
	})
	return strays
}
