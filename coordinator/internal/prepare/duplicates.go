package prepare

import (
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// duplicates finds the rows that must stay on one side of a split. It goes by all of a table's columns, used or not.
type duplicates struct {
	t                                 *columns
	describing, doubtful, identifiers []*table.Column
}

func newDuplicates(t *columns) duplicates {
	d := duplicates{t: t}
	d.describing, d.doubtful, d.identifiers = features.Describing(t.others)
	return d
}

// keys leaves out the columns that may only name rows, and then, for a table that has little else, takes them all.
func (d duplicates) keys() []split.Keys {
	return []split.Keys{features.Digests(d.describing, features.Options{}), features.Digests(d.t.others, features.Options{})}
}

// describe counts as duplicates only the rows that also agree in the target and in the doubtful columns.
func (d duplicates) describe(rows *split.Split) []features.Note {
	if rows.Repeats == 0 {
		return nil
	}
	count := rows.CountRepeats(features.Digests(slices.Concat(d.describing, d.doubtful, []*table.Column{d.t.target}), features.Options{}))
	if count == 0 || count > rows.Repeats {
		return nil
	}
	apart := ""
	if d.identifiers != nil {
		var names []string
		for _, c := range d.identifiers {
			names = append(names, c.Name)
		}
		apart = ", apart from " + phrase.Some(names)
	}
	return []features.Note{{Text: fmt.Sprintf("Found %s%s. Each is on the same side of the split as the row that it repeats.", phrase.Count(count, "duplicate row"), apart)}}
}
