package report

import (
	"fmt"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
)

func TestEachColumnGetsItsOwnNotes(t *testing.T) {
	p, _ := linear(t, 1, 1, nil)
	r := &Run{
		Model: p.Model, Settings: &recipe.Settings{Target: "y", Weight: "w"}, Header: []string{"x0", `a "b"`, "screened", "w", "y"},
		Notes: []features.Note{
			features.Remark(`a "b"`, "is constant"), {Text: `column "x0" gives "y" away.`, Warning: true},
			{Text: "Some tell no more than chance.", Columns: []string{"screened", "w"}, Beside: "alone it tells no more than chance."},
		},
	}
	columns, general, warnings := r.describeColumns()
	got := fmt.Sprintln(general, warnings)
	for _, c := range columns {
		got += fmt.Sprintf("%s: %s %.23s\n", c.Name, c.Use, c.Sentences)
	}
	const want = `[Some tell no more than chance.] [Column "x0" gives "y" away.]
x0: number [Taken as it is.]
a "b": left out [It is constant.]
screened: left out [Alone it tells no more ]
w: weight [Says how much each row  Alone it tells no more ]
y: target [What the model predicts]
`
	if got != want {
		t.Error(got)
	}
}
