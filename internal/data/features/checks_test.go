package features

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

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
		{"Claims", "regress", among(0, 0, 1, 2)},
		{"doctor_visits", "regress", among(1, 1, 2, 3)},
		{"y", "classify", func() int { return r.IntN(6) / 5 * (1 + r.IntN(5)) }},
		{"y", "classify", func() int { return r.IntN(10) }},
		{"y", "classify", among(0, 0, 0, 0, 0, 0, 0, 1, 1, 2)},
		{"y", "classify", among(1, 2, 3, 3, 4, 4, 4, 5, 5, 5)},
		{"y", "classify", among(0, 1, 2, 3, 4, 4, 5, 5, 5, 5, 5, 5)},
		{"y", "classify", func() int { return 3 + min(poisson(r, 2), 5) }},
		{"error_type", "classify", func() int { return poisson(r, 0.6) }},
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
	whole := func(low, high int) func() float64 { return func() float64 { return float64(low + r.IntN(high-low+1)) } }
	skewed := func(low, scale float64) func() float64 { return func() float64 { return low + scale*r.ExpFloat64() } }
	score, price, temperature := whole(3, 8), skewed(2, 300), func() float64 { return 15 + 8*r.NormFloat64() }
	salary := func() float64 { return math.Round(math.Exp(10 + r.NormFloat64())) }
	for _, c := range []struct {
		name       string
		draw       func() float64
		odd        float64
		every      int
		wantRefuse bool
	}{
		{"y", score, 999999, 2000, true}, {"y", score, 99, 2000, true}, {"y", score, -9999, 2000, true}, {"y", score, 10, 2000, false},
		{"y", price, -200, 10, true}, {"y", price, 9999, 50, true}, {"y", price, 1e9, 2000, true}, {"y", price, 0, 3, false}, {"y", price, 2500, 50, false},
		{"y", temperature, -200, 20, true}, {"y", temperature, -99.9, 20, true}, {"y", temperature, -12, 20, false},
		{"y", whole(0, 1), -200, 20, true}, {"y", whole(0, 2), -999, 20, true}, {"y", whole(0, 1), -1, 3, false}, {"y", whole(1, 2), 100, 3, false},
		{"y", whole(1, 5), 99, 20, true}, {"y", whole(1, 5), 500, 20, false}, {"claims", whole(0, 4), 99, 20, true},
		{"claims", whole(0, 4), -1, 20, true}, {"cluster", whole(0, 4), -1, 20, false}, {"delay", whole(0, 30), -1, 20, false},
		{"y", salary, -999, 10, true}, {"y", salary, -1, 10, true}, {"y", skewed(-12, 100), -200, 10, true},
	} {
		tab := generate(t, c.name, 1000, func(i int) []any {
			if i%c.every == 2 {
				return []any{c.odd}
			}
			return []any{c.draw()}
		})
		task, _, _ := InferTask(tab.Columns[0])
		err := CheckOutliers(tab, tab.Columns[0], nil, task == "classify")
		if want := fmt.Sprintf(`line 4: the target %q is %s`, c.name, strings.TrimSuffix(fmt.Sprintf("%.1f", c.odd), ".0")); c.wantRefuse != (err != nil) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %g in every %d rows: got %v", c.name, c.odd, c.every, err)
		}
	}

	tab := generate(t, "y", 1000, func(i int) []any { return []any{temperature() + float64(i%50/49)*1e6} })
	if CheckOutliers(tab, tab.Columns[0], nil, false) == nil {
		t.Error("twenty different slips hide each other")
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
	if most := slices.Max(tab.Columns[1].Numbers); math.Abs(b.Target.InverseTransform(0, []float32{1e9, 0, 0})/(3*linearRanges*most)-1) > 0.02 {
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
	if got := b.Target.InverseTransform(float64(b.Target.Cell(500, cells)), cells); math.Abs(got-500) > 1e-3 {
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
		tab := generate(t, "y,ticket,copy,strong,unrelated,measure,often_blank,one_sided", 3000, func(i int) []any {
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
			blank, oneSided := "", "" // the labels of the second all have one answer, so they tell little
			if ticket%5 > 1 {
				blank = fmt.Sprint("T", ticket)
			}
			if y == 0 {
				oneSided = blank
			}
			row = []any{y, fmt.Sprint("T", ticket), copied, strong, fmt.Sprint("U", r.IntN(600)), r.Float64(), blank, oneSided}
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
		if fmt.Sprint(named) != "[ticket copy often_blank]" {
			t.Errorf("classify %t: got %v", classify, named)
		}
	}
}

func TestLastRowsAreCheckedAgainstAnyFormOfDate(t *testing.T) {
	for _, layout := range []string{time.DateOnly, "20060102", "2006-01", "200601"} {
		for step, want := range map[int][]string{1: nil, 7919: {`by "day" those are not the latest`}} {
			tab := generate(t, "day,exported,clock,price", 1000, func(i int) []any {
				return []any{time.Unix(1e9+int64(i*step%1000)*86400, 0).UTC().Format(layout), "2024-05-01", fmt.Sprint(23-i/50, ":00"), 200001 + i*7%30}
			})
			requireNotes(t, Unordered(tab.Columns, first(800, tab)), want...)
		}
	}
}

func TestOnlyColumnsThatAreLeftOutAreIdentifiers(t *testing.T) {
	tab := generate(t, "id,uuid,income,day,age", 600, func(i int) []any {
		if i == 7 {
			return []any{"", "", "", "", ""}
		}
		i = max(i, 1) // one repeat
		return []any{7 * i, fmt.Sprint("u", i), i * 7919 % 100_003, time.Unix(int64(i)*86400, 0).UTC().Format(time.DateOnly), i % 50}
	})
	describing, doubtful, identifiers := Describing(tab.Columns)
	if c := tab.Columns; !slices.Equal(identifiers, c[:2]) || !slices.Equal(doubtful, c[2:4]) || !slices.Equal(describing, c[4:]) {
		t.Errorf("got %d identifiers and %d doubtful columns, want 2 of each", len(identifiers), len(doubtful))
	}
}

func TestCopiesAcrossTheSplitAreToldFromChanceMatches(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for _, c := range []struct {
		row  func(i int) []any
		want []string
	}{
		{func(i int) []any { return []any{i % 1000 * 7919 % 13 / 7, i % 1000} }, []string{"about 100% of the held-out rows"}},
		{func(i int) []any { return []any{i % 1900 * 7919 % 13 / 7, i % 1900} }, []string{"about 25% of the held-out rows"}},
		{func(int) []any { return []any{r.IntN(20) / 19, r.IntN(1000)} }, nil},
		{func(i int) []any { return []any{i % 30 / 15, i % 30} }, nil},
	} {
		tab := generate(t, "y,x", 2000, c.row)
		target, answers, _, err := fitTarget(tab, true, 400, "")
		check(t, err)
		b, _, err := Fit(tab.Columns[1:], first(1600, tab), target, answers, Options{})
		check(t, err)
		requireNotes(t, b.SharedRows(tab.Columns[1:], answers, first(1600, tab)), c.want...)
	}
}
