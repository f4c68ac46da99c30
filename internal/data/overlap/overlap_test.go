package overlap

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep-train/lockstep/nn"
)

func TestTheShareOfKnownRowsIsFound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		size                       Size
		values, rows, known, fresh int
		want                       float64
	}{
		{Fine, 1 << 20, 1000, 8, 192, 0.04}, {Fine, 1 << 20, 1000, 0, 5000, 0},
		{Coarse, 1 << 20, 1000, 200, 200, 0.5}, {Coarse, 1 << 20, 1000, 0, 5000, 0},
		{Coarse, 1 << 20, 600_000, 5000, 5000, 0.5},               // it keeps a sample
		{Fine, 5, 1000, 0, 500, 0}, {Coarse, 40, 1000, 0, 500, 0}, // rows repeat by chance
	} {
		draw := func(rows int) *nn.Examples {
			e := &nn.Examples{Layout: nn.Layout{Numbers: 1}}
			for range 2 * rows {
				e.Cells = append(e.Cells, float32(r.IntN(c.values)))
			}
			return e
		}
		trained, scored := draw(c.rows), draw(c.fresh)
		scored.Cells = slices.Concat(scored.Cells, trained.Cells[2*(c.rows-c.known):])
		counter := NewCounter(nil, New(c.size, []*nn.Examples{trained}, func(int) int { return c.rows }))
		if counter.Add(scored); math.Abs(counter.Share()-c.want) > c.want/5 {
			t.Errorf("%+v: got %g", c, counter.Share())
		}
	}
}
