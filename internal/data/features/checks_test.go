package features

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/table"
)

// generate returns a table whose first column is the target.
func generate(t *testing.T, header string, rows int, row func(i int) []any) *table.Table {
	t.Helper()
	var text strings.Builder
	text.WriteString(header + ",constant\n")
	for i := range rows {
		for _, cell := range row(i) {
			if x, ok := cell.(float64); ok {
				cell = fmt.Sprintf("%.5f", x)
			}
			fmt.Fprint(&text, cell, ",")
		}
		text.WriteString("0\n")
	}
	return read(t, text.String())
}

func poisson(r *rand.Rand, mean float64) (n int) {
	for left := mean - r.ExpFloat64(); left > 0; left -= r.ExpFloat64() {
		n++
	}
	return n
}

func TestCountsAreToldFromRatingsAndClassNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	among := func(values ...int) func() int { return func() int { return values[r.IntN(len(values))] } }
	for _, c := range []struct {
		name, want string
		draw       func() int
	}{
		{"y", "regress", func() int { return poisson(r, 0.05) }},
		{"y", "regress", func() int { return poisson(r, 0.6) }},
		{"y", "regress", func() int { return min(poisson(r, 2), 8) }},
		{"y", "regress", func() int { return r.IntN(2) * min(poisson(r, 3), 9) }},
		{"num_rooms", "regress", among(1, 2, 3, 4)},
		{"y", "classify", func() int { return r.IntN(10) }},
		{"y", "classify", among(0, 0, 0, 0, 0, 0, 0, 1, 1, 2)},
		{"y", "classify", among(1, 2, 3, 3, 4, 4, 4, 5, 5, 5)},
		{"y", "classify", among(0, 1, 2, 3, 4, 4, 5, 5, 5, 5, 5, 5)},
		{"y", "classify", func() int { return 3 + min(poisson(r, 2), 5) }},
		{"fault_type", "classify", func() int { return poisson(r, 0.6) }},
		{"country", "classify", among(1, 2, 3, 4)},
	} {
		column := generate(t, c.name, 4000, func(int) []any { return []any{c.draw()} }).Columns[0]
		if got, _, _ := InferTask(column); got != c.want {
			t.Errorf("%s, which begins %v: got %s", c.name, column.Numbers[:30], got)
		}
	}
}

func TestCodesAndSlipsInATargetAreRefused(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	score, amount := func() float64 { return float64(3 + r.IntN(6)) }, func() float64 { return 2 + 300*r.ExpFloat64() }
	temperature := func() float64 { return 15 + 8*r.NormFloat64() }
	for _, c := range []struct {
		draw       func() float64
		odd        float64
		every      int
		wantRefuse bool
	}{
		{score, 999999, 2000, true}, {score, 99, 2000, true}, {score, -9999, 2000, true}, {score, 10, 2000, false},
		{amount, -200, 10, true}, {amount, 9999, 50, true}, {amount, 1e9, 2000, true}, {amount, 0, 3, false}, {amount, 2500, 50, false},
		{temperature, -200, 20, true}, {temperature, -99.9, 20, true}, {temperature, -12, 20, false},
	} {
		tab := generate(t, "y", 1000, func(i int) []any {
			if i%c.every == 2 {
				return []any{c.odd}
			}
			return []any{c.draw()}
		})
		err := CheckOutliers(tab, tab.Columns[0], nil, false)
		if want := fmt.Sprintf(`line 4: the target "y" is %s`, strings.TrimSuffix(fmt.Sprintf("%.1f", c.odd), ".0")); c.wantRefuse != (err != nil) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%g in every %d rows: got %v", c.odd, c.every, err)
		}
	}
}

func TestHeavyTailedTargetsAreNotRefused(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for name, draw := range map[string]func() float64{
		"lognormal": func() float64 { return math.Exp(2.5 * r.NormFloat64()) },
		"Cauchy":    func() float64 { return r.NormFloat64() / r.NormFloat64() },
		"claims":    func() float64 { return float64(r.IntN(10)/9) * math.Round(1000*math.Exp(1.5*r.NormFloat64())) },
	} {
		for range 40 {
			tab := generate(t, "y", 1000, func(int) []any { return []any{draw()} })
			if err := CheckOutliers(tab, tab.Columns[0], nil, false); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestOnlyTailsThatTheTargetFollowsGetALinearPath(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	tab := generate(t, "y,linear,levelling,wild", 3000, func(i int) []any {
		a, b, c := math.Exp(2*r.NormFloat64()), math.Exp(2*r.NormFloat64()), r.NormFloat64()
		y := 3*a + 5*math.Log(b) + 2*c + r.NormFloat64()
		if i == 7 {
			c = 99999
		}
		return []any{y, a, b, c}
	})
	target, answers, _, err := fitTarget(tab, false, 0, "")
	if err != nil {
		t.Fatal(err)
	}
	rows := first(tab.Rows, tab)
	b, _, _ := Fit(tab.Columns[1:], rows, target, answers, Options{Scale: "robust", Impute: "median"})
	b.FitLinear(answers, rows)
	l := b.Target.Linear
	if l == nil || len(l.Terms) != 1 || math.Abs(l.Terms[0].Weight/b.Numbers[0].Scale-3) > 0.02 || l.Scale > 12 {
		t.Fatalf("got %+v", l)
	}
	if most := slices.Max(tab.Columns[1].Numbers); math.Abs(b.Target.Amount(0, []float32{1e9, 0, 0})/(3*linearRanges*most)-1) > 0.02 {
		t.Errorf("a wild cell is not bounded at %d times %g: %+v", linearRanges, most, l)
	}
	requireNotes(t, b.Dominating(tab, tab.Columns[0], nil))
	for column, slip := range []float64{2500, 999999} { // in the target, and in the term's number
		cell := &tab.Columns[column].Numbers[100]
		*cell, slip = slip, *cell
		requireNotes(t, b.Dominating(tab, tab.Columns[0], nil), "that the linear path leaves: t.csv, line 102")
		*cell = slip
	}
	cells := []float32{40, 0, 0}
	if got := b.Target.Amount(float64(b.Target.Cell(500, cells)), cells); math.Abs(got-500) > 1e-3 {
		t.Errorf("500 comes back as %g", got)
	}
}

func TestLeaksThroughManyLabelsOrWithSlipsAreNamed(t *testing.T) {
	for _, classify := range []bool{true, false} {
		r, answers := rand.New(rand.NewPCG(5, 5)), make([]float64, 600)
		draw := func() float64 {
			if classify {
				return float64(r.IntN(8) / 7)
			}
			return math.Exp(2 * r.NormFloat64())
		}
		for i := range answers {
			answers[i] = draw()
		}
		var row []any
		tab := generate(t, "y,ticket,copy,strong,unrelated,measure", 3000, func(i int) []any {
			if i%3 > 0 { // duplicates agree in every column, and show nothing
				return row
			}
			ticket := r.IntN(len(answers))
			y := answers[ticket]
			copied, strong := y, y
			if i%100 == 0 {
				copied = map[bool]float64{true: 1 - y, false: draw()}[classify]
			}
			if r.IntN(3) == 0 {
				strong = draw()
			}
			row = []any{y, fmt.Sprint("T", ticket), copied, strong, fmt.Sprint("U", r.IntN(600)), r.Float64()}
			return row
		})
		target, a, _, err := fitTarget(tab, classify, 0, "")
		if err != nil {
			t.Fatal(err)
		}
		var named []string
		for _, note := range Leaks(tab.Columns[1:], &target, a, first(tab.Rows, tab)) {
			named = append(named, note.Columns...)
		}
		if fmt.Sprint(named) != "[ticket copy]" {
			t.Errorf("classify %t: got %v", classify, named)
		}
	}
}
