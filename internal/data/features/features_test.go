package features

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/fixtures"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/nn"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read takes the wanted columns, or else all.
func read(t *testing.T, text string, wants ...table.Want) *table.Table {
	t.Helper()
	r, err := table.NewReader("t.csv", strings.NewReader(text), table.Options{Header: "yes"})
	check(t, err)
	if wants == nil {
		for _, name := range r.Header() {
			wants = append(wants, table.Want{Name: name})
		}
	}
	tab, err := r.ReadAll(wants)
	check(t, err)
	return tab
}

// first trains on the first rows and holds out the rest.
func first(training int, tab *table.Table) *split.Split {
	s := &split.Split{Sides: slices.Repeat([]split.Side{split.Held}, tab.Rows), Training: training, Held: tab.Rows - training}
	copy(s.Sides, slices.Repeat([]split.Side{split.Training}, training))
	return s
}

func fit(t *testing.T, text string, training int, o Options) (*Encoding, []Note) {
	t.Helper()
	tab := read(t, text)
	columns, notes := Choose(tab.Columns, o)
	b, more, err := Fit(columns, first(training, tab), Target{}, nil, o)
	check(t, err)
	return b.Encoding, append(notes, more...)
}

// inputs spells every row's inputs.
func inputs(t *testing.T, e *Encoding, text string) (spelt string, unseen []int) {
	t.Helper()
	tab := read(t, text, e.Wants()...)
	b, unseen := e.Bind(tab.Columns), make([]int, len(e.Categories))
	b.CountUnseen(unseen)
	examples := nn.Examples{Layout: b.Layout, Cells: slices.Repeat([]float32{7}, tab.Rows*b.Layout.Width())}
	var starts, rows []int32
	for row := range int32(tab.Rows) {
		starts, rows = append(starts, row*int32(examples.Width())), append(rows, row)
	}
	b.Encode(examples.Cells, starts, rows)
	width, _ := e.Shape()
	for x := range slices.Chunk(fixtures.Inputs(t, &examples, width), width) {
		spelt += fmt.Sprintf("%.4g", x)
	}
	return spelt, unseen
}

func requireNotes(t *testing.T, notes []Note, wants ...string) {
	t.Helper()
	if !slices.EqualFunc(notes, wants, func(n Note, want string) bool { return strings.Contains(n.String(), want) }) {
		t.Errorf("got the notes %q, want %q", notes, wants)
	}
}

func TestFitSeesOnlyTrainingRows(t *testing.T) {
	const text = "x,colour\n-4,red\n0,blue\n1,NA\nNA,red\n1000,green\n"
	for _, c := range []struct {
		Options
		want string
	}{
		{Options{Scale: "none", Impute: "mean"}, "[-4 0 1][0 1 0][1 0 0][-1 0 1][1000 0 0]"},
		{Options{Scale: "max", Impute: "median", NumericOnly: true}, "[-1][0][0.25][0][250]"},
		{Options{Scale: "standard", Impute: "mean", NumericOnly: true}, "[-1.389][0.4629][0.9258][0][463.4]"},
		{Options{Scale: "none", Impute: "mean", Bins: 8, NumericOnly: true}, "[-4 0 0][0 1 0][1 1 1][-1 0.75 0][1000 1 1]"},
		{Options{Scale: "none", Impute: "mean", Bins: 2, MissingFlags: true}, "[-4 0 0 0 0 1 0][0 0 1 0 1 0 0][1 0 1 1 0 0 1][-1 1 0.75 0 0 1 0][1000 0 1 1 0 0 0]"},
		{Options{Scale: "robust", Impute: "median", MissingFlags: true}, "[-0.773 0 0 1 0][0 0 1 0 0][0.1996 0 0 0 1][0 1 0 1 0][3 0 0 0 0]"},
	} {
		e, _ := fit(t, text, 4, c.Options)
		if got, unseen := inputs(t, e, text); got != c.want || !c.NumericOnly && unseen[0] != 1 {
			t.Errorf("%+v:\n got %v with %v unseen\nwant %s", c.Options, got, unseen, c.want)
		}
	}
}

// Enough rows for several strips and panels, and every count of bins.
func TestEncodingFollowsItsFormulas(t *testing.T) {
	const columns, rows = 40, 150
	r, e := rand.New(rand.NewPCG(1, 1)), &Encoding{}
	var header []string
	for i := range columns {
		n := Number{Name: fmt.Sprint("x", i), Fill: 0.5, Scale: 1, Flag: true}
		for edge := range i + 2 {
			n.Edges = append(n.Edges, float64(edge))
		}
		e.Numbers, header = append(e.Numbers, n), append(header, n.Name)
	}
	text, want := strings.Join(header, ",")+"\n", ""
	for range rows {
		var cells []string
		var numbers, more []float64
		for i := range columns {
			x, flag := float64(r.IntN(4*i+12)-4)/4, 0.0
			if cells = append(cells, fmt.Sprint(x)); r.IntN(3) == 0 {
				cells[i], x, flag = "NA", 0.5, 1
			}
			numbers, more = append(numbers, x), append(more, flag)
			for bin := range i + 1 {
				more = append(more, min(max(x-float64(bin), 0), 1))
			}
		}
		text, want = text+strings.Join(cells, ",")+"\n", want+fmt.Sprintf("%.4g", slices.Concat(numbers, more))
	}
	if got, _ := inputs(t, e, text); got != want {
		t.Error("the inputs differ from their formulas")
	}
}

func TestLargeAndWildNumbers(t *testing.T) {
	const times = "time,k\n1700000000001,a\n1700000000003,a\n1e300,a\n"
	e, _ := fit(t, times, 2, Options{Scale: "standard"})
	if got, _ := inputs(t, e, times); got != "[-1][1][1e+15]" {
		t.Errorf("large numbers became %s", got)
	}

	// One wild cell in a column that is mostly zeros must not flatten the others.
	e, _ = fit(t, "x,k\n1e30,a\n2,a\n4,a\n4,a\n"+strings.Repeat("0,a\n", 20), 24, Options{Scale: "robust"})
	if got, _ := inputs(t, e, "x\n0\n4\n1e30\n"); got != "[0][0.9487][3]" {
		t.Errorf("got %s", got)
	}

	tab := read(t, "x,k\n1e308,a\n-1e308,b\n")
	if _, _, err := Fit(tab.Columns, first(2, tab), Target{}, nil, Options{Scale: "standard"}); !inputerr.Is(err) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestDatesBecomeTheirPartsThatVary(t *testing.T) {
	const text = "day,at\n1969-12-31,1970-01-05 06:00\n2024-03-01,1970-01-12 18:30\n"
	e, notes := fit(t, text, 2, Options{Scale: "none"})
	requireNotes(t, notes, `"day" is a date or time, and gives the numbers [days day-of-year weekday]`, "[days day-of-year hour]")
	if got, _ := inputs(t, e, text); got != "[-1 365 2 4.25 5 6][1.978e+04 61 4 11.77 12 18.5]" {
		t.Errorf("got %s", got)
	}
}

func TestSpellingsOfALabelAreOne(t *testing.T) {
	const text = "sex,member,wind\nmale,Y,N\nMALE,yes,y\nFemale,false,W\n"
	e, notes := fit(t, text, 3, Options{})
	requireNotes(t, notes, `"MALE" and "male" are one label`, `"Y" and "yes"`)
	if got, unseen := inputs(t, e, "wind,member,sex\nn,1,Male.\nno,No,ＦＥＭＡＬＥ\n"); got != "[0 1 0 1 1 0 0][1 0 1 0 0 0 0]" || !slices.Equal(unseen, []int{0, 0, 1}) {
		t.Errorf("got %s with %v unseen", got, unseen)
	}
	if e, _ = fit(t, text, 3, Options{KeepCase: []string{"sex"}}); len(e.Categories[0].Values) != 3 {
		t.Errorf("--keep-case gives %q", e.Categories[0].Values)
	}

	digests := make([]uint64, 3)
	Digests(read(t, "a,b\nRed,0\nred,-0\nred,1\n").Columns, Options{})(0, digests)
	if digests[0] != digests[1] || digests[1] == digests[2] {
		t.Errorf("digests %x", digests)
	}
}

func TestUselessColumnsAreLeftOutAndNamed(t *testing.T) {
	text := "row,CustomerId,name,remark,same,word,empty,postcode,paid,price_index\n"
	for i := range 6000 {
		remark := ""
		if i%200 == 0 {
			remark = fmt.Sprint("the sample was lost on day ", i%7000/400)
		}
		text += fmt.Sprintf("%d,%d,n%d,%s,7,yes,,p%d,%d,%d\n", i+50000, i*7919%10007, min(i, 5000), remark, i%1500, i*7919%10007, 3*i)
	}
	text = strings.Replace(text, "50001,7919,", "50001,,", 1)
	e, notes := fit(t, text, 6000, Options{})
	requireNotes(t, notes, `"row" is left out: it looks like an identifier`, `"CustomerId" is left out`, `"name" is left out: it looks like an identifier or free text`,
		`"remark" is left out: it looks like free text`, `"same" is left out: it is constant`, `"word" is left out: it is constant`, `"empty" is left out: it has no values`, `"postcode" has many values`)
	if len(e.Numbers) != 2 || len(e.Categories[0].Values) != maxValues {
		t.Errorf("kept %d numbers and %d postcodes", len(e.Numbers), len(e.Categories[0].Values))
	}
	e, _ = fit(t, text, 6000, Options{Categorical: []string{"name"}, Numeric: []string{"row"}})
	if values := e.Categories[0].Values; len(values) != maxValues || !slices.Contains(values, "n5000") || e.Numbers[0].Name != "row" {
		t.Errorf("kept %d names, want the commonest %d, and the row", len(values), maxValues)
	}
}

func targetTable(t *testing.T, cells string) *table.Table {
	t.Helper()
	return read(t, "y,other\n"+strings.ReplaceAll(cells, " ", ",0\n")+",0\n")
}

func TestTaskInference(t *testing.T) {
	counting := "1"
	for i := range 30 {
		counting += fmt.Sprint(" ", i+2)
	}
	for cells, want := range map[string]string{
		"a b c": "classify", "0 1 NA": "classify", "0.5 1.5": "classify", "3 4 5": "classify", "1 2 2.5": "regress", "0 1 2 3 4 5 6 7 8 9 10": "regress",
		counting: "looks like an identifier",
	} {
		if got := fmt.Sprint(InferTask(targetTable(t, cells).Columns[0])); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", cells, got, want)
		}
	}
}

// fitTarget trains on all rows but the held last ones.
func fitTarget(tab *table.Table, classify bool, held int, positive string) (t Target, a *Answers, notes []Note, err error) {
	if t, _, err = NewTarget(tab.Columns[0], classify, Options{}); err != nil {
		return t, nil, nil, err
	}
	if a, err = t.Answers(tab, tab.Columns[0]); err == nil {
		notes, err = t.Fit(a, first(tab.Rows-held, tab), positive)
	}
	return t, a, notes, err
}

func TestClasses(t *testing.T) {
	for _, c := range []struct {
		cells          string
		held           int
		positive, want string
	}{
		{"10 9 10.0 10", 0, "", "[9 10] [0.25 0.75] 0"},
		{"No yes No no Y YES YES n", 0, "TRUE", "[No YES] [0.5 0.5] 1"},
		{"no yes no no", 0, "no", "[no yes] [0.75 0.25] 0"},
		{"a b rare a b", 2, "", `lack held-out or training rows, so the scores say little of them: "rare".`},
		{"no yes", 0, "maybe", `--positive "maybe" is not a class`},
		{"a b c", 0, "a", "--positive needs two classes"},
		{"08:00 16:00", 0, "", "holds dates or times"},
		{"no No", 0, "", "nothing to learn"},
		{strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), " "), 0, "", "looks like an identifier"},
	} {
		target, _, notes, err := fitTarget(targetTable(t, c.cells), true, c.held, c.positive)
		if got := fmt.Sprint(target.Classes, target.Shares, target.Positive, notes, err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.cells, got, c.want)
		}
	}

	target, _, _, _ := fitTarget(targetTable(t, "No Yes"), true, 0, "")
	other := targetTable(t, "false NA TRUE perhaps")
	if _, err := target.Answers(other, other.Columns[0]); err == nil || !strings.Contains(err.Error(), `t.csv, line 5: column "y" is "perhaps"`) {
		t.Errorf("an unknown label gave %v", err)
	}
}

func TestANumericTargetIsStandardized(t *testing.T) {
	target, _, _, err := fitTarget(targetTable(t, "100000 300000 900000"), false, 1, "")
	if err != nil || math.Abs(float64(target.Cell(400000, nil))-2) > 1e-6 {
		t.Errorf("400000 becomes %g (%v), want 2", target.Cell(400000, nil), err)
	}
}

// The rows are in order of their target, as exported tables often are.
func TestAColumnThatGivesTheTargetAwayIsNamed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, classify := range []bool{true, false} {
		text := "y,millimetres,code,helpful,noise,constant\n"
		for i := range 5000 {
			y, mm := float64(i), float64(i)+r.Float64()
			if classify {
				y = float64(i / 4000)
			}
			text += fmt.Sprintf("%g,%g,c%d,%g,%d,1\n", y, mm, i/250*7%20, mm+400*r.NormFloat64(), r.IntN(3))
		}
		tab := read(t, text)
		target, answers, _, err := fitTarget(tab, classify, 0, "")
		check(t, err)
		requireNotes(t, Leaks(tab.Columns[1:], &target, answers, first(tab.Rows, tab)), `"millimetres" alone gives "y" away`, `"code"`)
	}
}

func TestALeakIsSeenInARareClassAndInManyClasses(t *testing.T) {
	for _, class := range []func(row int) int{func(row int) int { return min(row%2000, 1) }, func(row int) int { return row % 400 }} {
		var text strings.Builder
		text.WriteString("y,copy,noise\n")
		for row := range 60_000 {
			fmt.Fprintf(&text, "%d,%[1]d,%d\n", class(row), row%7)
		}
		tab := read(t, text.String())
		target, answers, _, err := fitTarget(tab, true, 0, "")
		check(t, err)
		requireNotes(t, Leaks(tab.Columns[1:], &target, answers, first(tab.Rows, tab)), `"copy"`)
	}
}
