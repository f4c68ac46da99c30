package features

import (
	"fmt"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/random"
)

// Describing sorts out the columns that may only name rows. It heeds no option, so that a split does not depend
// on which columns are used. Identifiers have a value for each row, and [Choose] drops them. The doubtful ones
// may tell rows apart too: people's names, which repeat a little, or dates and incomes that happen not to repeat.
func Describing(columns []*table.Column) (describing, doubtful, identifiers []*table.Column) {
	lists := make([]*[]*table.Column, len(columns))
	parallel.For(len(columns), func(i int) {
		c := columns[i]
		switch rare := c.Kind == table.Category && rareLabels(c, Options{}) == identifierOrText; {
		case rare && neverRepeats(c), c.Kind == table.Number && isIdentifier(c):
			lists[i] = &identifiers
		case rare, c.Kind != table.Category && neverRepeats(c):
			lists[i] = &doubtful
		default:
			lists[i] = &describing
		}
	})
	for i, list := range lists {
		*list = append(*list, columns[i])
	}
	return describing, doubtful, identifiers
}

// neverRepeats looks at the top of a column, where one cell in a hundred may be a repeat or a blank.
func neverRepeats(c *table.Column) bool {
	rows := min(max(len(c.Codes), len(c.Numbers)), topRows)
	if c.Overflowed { // later values share one code
		rows = min(rows, len(c.Values))
	}
	values, _ := topDistinct(c, rows)
	return identifies(values, rows) && rows-values <= rows/100
}

// SharedRows warns of held-out rows that are copies of training rows in the columns that the model sees.
// The split cannot know of those if it went by other describing columns too.
func (b *Binding) SharedRows(describing []*table.Column, answers *Answers, rows *split.Split) []Note {
	const keptRows, leastShare = 1 << 16, 0.01
	inputs := slices.Concat(b.numbers, b.categories)
	if !slices.ContainsFunc(describing, func(c *table.Column) bool { return !slices.Contains(inputs, c) }) {
		return nil
	}
	// trained has the first answer for some of the training rows' inputs. They are sampled by digest, so that copies stay together.
	trained, stride, fitting := map[uint64]float64{}, 1+len(rows.Sides)/keptRows, 0
	var held []uint64
	var heldAnswers []float64
	for row, digest := range Digests(inputs, Options{}).Range(0, len(rows.Sides)) {
		switch side := rows.Sides[row]; {
		case digest%uint64(stride) != 0:
		case side == split.Held:
			held, heldAnswers = append(held, digest), append(heldAnswers, answers.At(row))
		case side.Fits():
			trained[digest], fitting = answers.At(row), fitting+1
		}
	}
	// Where the columns allow few combinations, rows match by chance and the scores are fair. Those rows,
	// unlike copies, often differ in their answers, as unrelated rows do.
	var matches, differing, chance float64
	for i, digest := range held {
		if answer, found := trained[digest]; found {
			if matches++; answer != heldAnswers[i] {
				differing++
			}
			if answer != heldAnswers[(i+len(held)/2)%len(held)] {
				chance++
			}
		}
	}
	share := matches / float64(len(held))
	if chance < leastDisagreements || differing > leakShare*chance || share < leastShare || split.Few(stride*len(trained), stride*fitting) {
		return nil
	}
	return []Note{{Warning: true, Text: fmt.Sprintf("about %.0f%% of the held-out rows have the same inputs and target as a training row, and differ only in columns that are not used. "+
		"If they are copies, the scores flatter the model: remove the copies, or remove those columns from the file.", 100*share)}}
}

// Digests returns a function that hashes the cells of rows from first on, so that equal rows get equal digests however they are spelt.
func Digests(columns []*table.Column, o Options) split.Keys {
	keys := make([][]uint64, len(columns))
	for i, c := range columns {
		match := matchFor(c, o)
		keys[i] = []uint64{0, 1}
		for _, value := range c.Values {
			keys[i] = append(keys[i], xxhash.Sum64String(match.key(value)))
		}
	}
	return func(first int, digests []uint64) {
		clear(digests)
		for i, c := range columns {
			if c.Kind == table.Category {
				for j, code := range c.Codes[first:][:len(digests)] {
					digests[j] = random.Mix(digests[j], keys[i][slot(code)])
				}
				continue
			}
			for j, x := range c.Numbers[first:][:len(digests)] {
				digests[j] = random.Mix(digests[j], math.Float64bits(x+0)) // the sum makes -0 into 0
			}
		}
	}
}
