package features

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestEdgesStraddleEachStepInTheTargetAndSpreadBeyondACommonValue(t *testing.T) {
	for _, classify := range []bool{false, true} {
		r, text := rand.New(rand.NewPCG(1, 1)), &strings.Builder{}
		text.WriteString("x,noise,zeros,y\n")
		for i := range 3000 {
			x, y := i%1000, r.IntN(2)
			if x > 136 && x <= 802 {
				y += 2
			}
			fmt.Fprintf(text, "%d,%d,%d,%d\n", x, r.IntN(1000), max(x-900, 0), y)
		}
		tab, o := read(t, text.String()), Options{Scale: "none", Bins: 10}
		rows := first(tab.Rows, tab)
		target, _, err := NewTarget(tab.Columns[3], classify, o)
		check(t, err)
		answers, err := target.Answers(tab, tab.Columns[3])
		check(t, err)
		_, err = target.Fit(answers, rows, "")
		check(t, err)
		without, _, err := Fit(tab.Columns[:3], rows, target, answers, o)
		check(t, err)
		o.Thresholds = 3
		with, _, err := Fit(tab.Columns[:3], rows, target, answers, o)
		check(t, err)

		if got, want := with.Numbers[0].Edges, []float64{0, 136, 137, 166, 333, 500, 666, 802, 803, 833, 999}; !slices.Equal(got, want) {
			t.Errorf("got the edges %v, want %v", got, want)
		}
		if !slices.Equal(with.Numbers[1].Edges, without.Numbers[1].Edges) {
			t.Errorf("noise has thresholds: %v", with.Numbers[1].Edges)
		}
		if got := without.Numbers[2].Edges; len(got) < 10 {
			t.Errorf("a column that is nine tenths zeros has the edges %v", got)
		}
	}
}
