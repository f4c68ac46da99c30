package features

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/table"
)

func read(t *testing.T, text string) *table.Table {
	t.Helper()
	r, err := table.NewReader("t.csv", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var wants []table.Want
	for _, name := range r.Header() {
		wants = append(wants, table.Want{Name: name})
	}
	tab, err := r.ReadAll(wants)
	if err != nil {
		t.Fatal(err)
	}
	return tab
}

func first(n int) (rows []int32) {
	for row := range int32(n) {
		rows = append(rows, row)
	}
	return rows
}

// inputs fits on the first training rows and spells every row's inputs.
func inputs(t *testing.T, text string, training int, o Options) (rows []string, f *Fitted) {
	t.Helper()
	tab := read(t, text)
	f, err := Fit(tab.Columns, first(training), Target{}, o)
	if err != nil {
		t.Fatal(err)
	}
	width, examples := f.Shape()
	examples.Cells = make([]float32, examples.Width())
	for row := range tab.Rows {
		x := make([]float32, width)
		f.Encode(examples.Cells, row)
		examples.Expand(x, 0)
		rows = append(rows, fmt.Sprintf("%.4g", x))
	}
	return rows, f
}

func TestFitSeesOnlyTrainingRows(t *testing.T) {
	const text = "x,colour\n-4,red\n0,blue\n1,NA\nNA,red\n1000,green\n"
	for _, c := range []struct {
		Options
		want string
	}{
		{Options{Scale: "none", Impute: "mean"}, "[[-4 0 1] [0 1 0] [1 0 0] [-1 0 1] [1000 0 0]]"},
		{Options{Scale: "max", Impute: "median", NumericOnly: true}, "[[-1] [0] [0.25] [0] [250]]"},
		{Options{Scale: "standard", Impute: "mean", NumericOnly: true}, "[[-1.389] [0.4629] [0.9258] [0] [463.4]]"},
		{Options{Scale: "none", Impute: "mean", Bins: 8, NumericOnly: true}, "[[-4 0 0] [0 1 0] [1 1 1] [-1 0.75 0] [1000 1 1]]"},
		{Options{Scale: "none", Impute: "mean", Bins: 2, MissingFlags: true}, "[[-4 0 0 0 0 1 0] [0 1 0 0 1 0 0] [1 1 1 0 0 0 1] [-1 0.75 0 1 0 1 0] [1000 1 1 0 0 0 0]]"},
		{Options{Scale: "robust", Impute: "median", MissingFlags: true}, "[[-0.773 0 0 1 0] [0 0 1 0 0] [0.1996 0 0 0 1] [0 1 0 1 0] [3 0 0 0 0]]"},
	} {
		if got, _ := inputs(t, text, 4, c.Options); fmt.Sprint(got) != c.want {
			t.Errorf("%+v:\n got %v\nwant %s", c.Options, got, c.want)
		}
	}
	_, f := inputs(t, text, 4, Options{})
	unseen := []int{0}
	if f.CountUnseen(unseen); unseen[0] != 1 {
		t.Errorf("%d unseen colours, want 1", unseen[0])
	}
}

func TestLargeNumbersKeepTheirDifferences(t *testing.T) {
	got, _ := inputs(t, "time,k\n1700000000001,a\n1700000000003,a\n1e300,a\n", 2, Options{Scale: "standard"})
	if want := "[[-1] [1] [1e+15]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
	tab := read(t, "x,k\n1e308,a\n-1e308,b\n")
	if _, err := Fit(tab.Columns, first(2), Target{}, Options{Scale: "standard"}); !fault.IsInput(err) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestUselessColumnsAreLeftOutAndNamed(t *testing.T) {
	text := "same,word,empty,name,x\n"
	for i := range 1500 {
		text += fmt.Sprintf("7,yes,,n%d,%d\n", min(i, 1400), i)
	}
	_, f := inputs(t, text, 1500, Options{Scale: "standard"})
	for i, want := range []string{`"same" is left out: it is constant`, `"word" is left out: it is constant`, `"empty" is left out: it has no values`, `"name" is left out: it has 1401 different`} {
		if len(f.LeftOut) != 4 || !strings.Contains(f.LeftOut[i], want) {
			t.Fatalf("%q lacks %q", f.LeftOut, want)
		}
	}
	_, f = inputs(t, text, 1500, Options{Categorical: []string{"name"}})
	if values := f.Categories[0].Values; len(values) != maxValues || !slices.Contains(values, "n1400") {
		t.Errorf("kept %d values, want the commonest %d", len(values), maxValues)
	}
}

func column(t *testing.T, cells string) (*table.Table, *table.Column) {
	t.Helper()
	tab := read(t, "y,other\n"+strings.ReplaceAll(cells, " ", ",0\n")+",0\n")
	return tab, tab.Columns[0]
}

func TestTaskInference(t *testing.T) {
	for cells, want := range map[string]bool{"a b c": true, "0 1 NA": true, "0.5 1.5": true, "3 4 5": true, "1 2 2.5": false, "0 1 2 3 4 5 6 7 8 9 10": false} {
		if _, c := column(t, cells); LooksLikeClasses(c) != want {
			t.Errorf("%s: classes %v, want %v", cells, !want, want)
		}
	}
}

func TestClasses(t *testing.T) {
	for _, c := range []struct{ cells, positive, want string }{
		{"10 9 NA 10.0 10", "", "[9 10] [0.25 0.75] 0"},
		{"no yes no no", "", "[no yes] [0.75 0.25] 1"},
		{"no yes no no", "no", "[no yes] [0.75 0.25] 0"},
		{"no yes", "maybe", `--positive "maybe" is not a class`},
		{"a b c", "a", "--positive needs two classes"},
		{"no no", "", "nothing to learn"},
		{strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), " "), "", "too many to be classes"},
	} {
		_, y := column(t, c.cells)
		target, err := FitClasses(y, Labelled(y), Labelled(y), c.positive)
		if got := fmt.Sprint(target.Classes, target.Shares, target.Positive, err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.cells, got, c.want)
		}
	}

	tab, y := column(t, "no yes perhaps")
	target, _ := FitClasses(y, first(2), first(2), "")
	if _, err := target.Answers(tab, y, first(3)); err == nil || !strings.Contains(err.Error(), `t.csv, line 4: column "y" is "perhaps"`) {
		t.Errorf("an unknown label gave %v", err)
	}
}

func TestAmountsAreStandardised(t *testing.T) {
	_, y := column(t, "100000 300000")
	target, err := FitAmounts(y, first(2))
	if err != nil || math.Abs(float64(target.Cell(400000))-2) > 1e-6 {
		t.Errorf("400000 becomes %g (%v), want 2", target.Cell(400000), err)
	}
}
