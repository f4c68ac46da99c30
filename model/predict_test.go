package model

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/nn"
)

// linear is a regression, with a different weight for each of an encoding's inputs.
func linear(t testing.TB, e features.Encoding) *Model {
	inputs, _ := e.Shape()
	net, err := nn.NewNetwork(nn.Architecture{Widths: []int{inputs, 1}, Hidden: nn.ReLU, Output: nn.Linear})
	if err != nil {
		t.Fatal(err)
	}
	weights := make([]float32, net.Size())
	for i := range inputs {
		net.Layers[0].Weight.Row(weights, 0)[i] = float32(math.Sqrt(float64(i + 2)))
	}
	e.Target = features.Target{Name: "y", Scale: 1}
	return &Model{Networks: []nn.Trained{{Network: net, Weights: weights}}, Encoding: &e}
}

func everyKind(t testing.TB) *Model {
	return linear(t, features.Encoding{
		Numbers: []features.Number{{Name: "n", Scale: 1, Fill: 7, Flag: true}, {Name: "t", Part: features.Days, Center: 19000, Scale: 100}, {Name: "t", Part: features.Hour, Scale: 1}},
		Categories: []features.Category{
			{Name: "c", Match: features.Folded, Values: []string{"3", "9007199254740993", "red"}, Flag: true},
			{Name: "b", Match: features.YesNo, Values: []string{"no", "yes"}},
		},
	})
}

func plainRow(column string, value any) map[string]any {
	row := map[string]any{"n": 1, "t": "2024-01-31", "c": "red", "b": "no"}
	row[column] = value
	return row
}

// fromCSV predicts a row of strings by way of a file.
func fromCSV(t *testing.T, m *Model, row map[string]any) float64 {
	t.Helper()
	text := fmt.Sprintf("n,t,c,b\n\"%v\",\"%v\",\"%v\",\"%v\"\n", row["n"], row["t"], row["c"], row["b"])
	reader, err := table.NewReader("csv", strings.NewReader(text), table.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var values []float64
	for batch, err := range reader.Batches(m.Encoding.Wants()) {
		if err == nil {
			values, err = predictTable(m, batch)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return values[0]
}

func TestValuesAreReadAsTheirSpellingInAFileIs(t *testing.T) {
	type colour string
	m, noon := everyKind(t), time.Date(2024, 2, 13, 14, 30, 0, 0, time.FixedZone("", 7200))
	seen := map[float64]string{}
	for _, c := range []struct {
		column, spelling string
		values           []any
	}{
		{"n", "1234.5", []any{1234.5, float32(1234.5), " 1234.5", "1,234.50", "1234,5", json.Number("1.2345e3"), new(1234.5), sql.NullFloat64{Float64: 1234.5, Valid: true}}},
		{"n", "-3", []any{int8(-3), "−3", -3 * time.Second}},
		{"n", "", []any{nil, math.NaN(), float32(math.NaN()), "", "n/a", "None", (*int)(nil), sql.NullInt64{}}},
		{"t", "2024-02-13 12:30", []any{noon, &noon, "13/02/2024 12:30", "Feb 13, 2024 12:30 PM", "2024-02-13T14:30:00+02:00"}},
		{"t", "NaT", []any{nil, time.Time{}, math.NaN()}},
		{"c", "RED", []any{"red", " Red. ", colour("red"), []byte("red")}},
		{"c", "3", []any{3, 3.0, uint(3), "3.0", json.Number("3.00")}},
		{"c", "9007199254740993", []any{int64(9007199254740993), json.Number("9007199254740993")}},
		{"c", "NA", []any{nil, math.NaN(), "?"}},
		{"c", "None", []any{"blue", 4, false}},
		{"b", "Y", []any{true, 1, 1.0, "on"}},
	} {
		want := fromCSV(t, m, plainRow(c.column, c.spelling))
		if other, ok := seen[want]; ok {
			t.Errorf("the model cannot tell %q from %q", c.spelling, other)
		}
		seen[want] = c.spelling
		for _, value := range c.values {
			if p, err := m.Predict(plainRow(c.column, value)); p.Amount != want || err != nil || (p.Unknown != nil) != (c.spelling == "None") {
				t.Errorf("%s: %#v gives %+v (%v), and %q gives %v", c.column, value, p, err, c.spelling, want)
			}
		}
	}
}

func TestTextDoesNotChangeHowANumberBesideItIsRead(t *testing.T) {
	m := everyKind(t)
	got, err := m.PredictRows([]map[string]any{plainRow("n", 1.234), plainRow("n", "2,5"), plainRow("n", "1,234"), plainRow("t", "02/01/2024"), plainRow("t", "02/13/2024")})
	if err != nil {
		t.Fatal(err)
	}
	if got[0].Amount != fromCSV(t, m, plainRow("n", 1.234)) || got[2].Amount != got[0].Amount || got[3].Amount != fromCSV(t, m, plainRow("t", "2024-02-01")) {
		t.Errorf("got %+v", got)
	}
}

func TestBadRowsAreNamed(t *testing.T) {
	m := everyKind(t)
	renamed := func(names ...string) map[string]any {
		row := plainRow("unused", struct{}{})
		delete(row, "c")
		for _, name := range names {
			row[name] = "red"
		}
		return row
	}
	for _, c := range []struct {
		row          map[string]any
		column, want string
	}{
		{plainRow("n", "many"), "n", "not a number"},
		{plainRow("n", true), "n", "not a number"},
		{plainRow("n", math.Inf(-1)), "n", "finite"},
		{plainRow("n", "1,234"), "n", "1234.5"},
		{plainRow("n", []int{1}), "n", "[]int"},
		{plainRow("t", "01/02/2024"), "t", "2024-01-31"},
		{plainRow("t", 20240201), "t", "not a date"},
		{plainRow("c", "\xff"), "c", "UTF-8"},
		{renamed("colour"), "c", "absent"},
		{renamed("C", " C"), "c", "twice"},
	} {
		_, err := m.PredictRows([]map[string]any{renamed("C"), c.row, plainRow("n", 2)})
		if bad, ok := errors.AsType[*RowError](err); !ok || bad.Row != 1 || bad.Column != c.column || !strings.Contains(err.Error(), c.want) || !strings.HasPrefix(err.Error(), "row 2, ") {
			t.Errorf("%v: got %v, want %q", c.row, err, c.want)
		}
	}
	if p, err := m.PredictRows(nil); len(p) != 0 || err != nil {
		t.Errorf("no rows give %v (%v)", p, err)
	}
}

func TestMatrixAndMapsAgreeAcrossGoroutines(t *testing.T) {
	const rows = 2500 // several parts
	m, x := everyKind(t), mat.NewDense(rows, 5, nil)
	var named []map[string]any
	for i := range rows {
		n, seconds := float64(i)/7, 1.7e9+float64(i)*1000.25
		if i%9 == 0 {
			n = math.NaN()
		}
		x.SetRow(i, []float64{float64(i % 2), -1, seconds, n, float64(i % 5)})
		named = append(named, map[string]any{"b": i%2 == 1, "t": time.UnixMilli(int64(seconds * 1000)), "n": n, "c": i % 5})
	}
	names := []string{"B", "extra", "t", "n", "c"}
	var all sync.WaitGroup
	for g := range 4 {
		all.Go(func() {
			values, err := m.PredictMatrix(x, names)
			each, eachErr := m.PredictRows(named)
			if err != nil || eachErr != nil {
				t.Error(err, eachErr)
				return
			}
			for i := g; i < rows; i += 20 {
				if alone, _ := m.Predict(named[i]); !reflect.DeepEqual(alone, each[i]) || values.At(i, 0) != alone.Amount {
					t.Errorf("row %d: %v alone, %v among others, %v in a matrix", i, alone, each[i], values.At(i, 0))
				}
			}
		})
	}
	all.Wait()

	x.Set(2400, 3, math.Inf(1))
	x.Set(1500, 2, 1e300)
	if _, err := m.PredictMatrix(x, names); err == nil || !strings.HasPrefix(err.Error(), `row 1501, column "t"`) {
		t.Errorf("got %v", err)
	}
}

func TestAMatrixThatDoesNotFitIsRefused(t *testing.T) {
	words, _ := Decode(stored(t, 2))
	for want, c := range map[string]struct {
		m     *Model
		width int
		names []string
	}{
		"give their names": {everyKind(t), 3, nil},
		"1 names":          {everyKind(t), 4, []string{"n"}},
		`no column "b"`:    {everyKind(t), 4, []string{"n", "t", "c", "bb"}},
		"use PredictRows":  {words, 6, nil},
	} {
		if _, err := c.m.PredictMatrix(mat.NewDense(1, c.width, nil), c.names); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOverflowNamesItsRow(t *testing.T) {
	m := everyKind(t)
	m.Networks[0].Weights[0] = 1e30
	rows := slices.Repeat([]map[string]any{plainRow("n", 0)}, 1100)
	rows[1050] = plainRow("n", 1e12)
	_, err := m.PredictRows(rows)
	if bad, ok := errors.AsType[*RowError](err); !ok || bad.Row != 1050 || !errors.Is(err, ErrOverflow) {
		t.Errorf("got %v", err)
	}
}

func TestThresholdNeedsTwoClassesAndLeavesTheModelAlone(t *testing.T) {
	m, _ := Decode(stored(t, 2))
	row := map[string]any{"months": 30, "monthly_fee": 43.99, "support_calls": 3, "hours_used": 3, "plan": "yearly", "region": "east"}
	unchanged, _ := m.Encode()
	for threshold, want := range map[float64]string{0.32189006: "yes", 0.3218901: "no"} { // the first is what predict writes
		decided, _ := m.WithThreshold(threshold)
		p, _ := decided.Predict(row)
		file, _ := decided.Encode()
		if plain, _ := m.Predict(row); p.Class != want || plain.Class != "no" || !slices.Equal(file, unchanged) {
			t.Errorf("%g: got %+v, and %+v without it", threshold, p, plain)
		}
	}
	three := &Model{Encoding: &features.Encoding{Target: features.Target{Classes: []string{"a", "b", "c"}}}}
	for want, c := range map[string]struct {
		m         *Model
		threshold float64
	}{"regression": {everyKind(t), 0.5}, "has 3": {three, 0.5}, "1 is not": {m, 1}, "NaN is not": {m, math.NaN()}} {
		if _, err := c.m.WithThreshold(c.threshold); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestImportsNoClusterOrServer(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "gonum.org/v1/gonum/mat") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for _, unwanted := range []string{"grpc", "memberlist", "prometheus"} {
		if strings.Contains(string(out), unwanted) {
			t.Errorf("the package depends on %s", unwanted)
		}
	}
}

func BenchmarkPredict(b *testing.B) {
	var e features.Encoding
	row := map[string]any{}
	for i := range 110 {
		e.Numbers = append(e.Numbers, features.Number{Name: fmt.Sprint("x", i), Scale: 1})
		row[e.Numbers[i].Name] = float64(i)
	}
	const rows = 10_000
	m, many, x := linear(b, e), slices.Repeat([]map[string]any{row}, rows), mat.NewDense(rows, len(row), nil)
	run := func(name string, rows int, predict func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := predict(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
	run("map", 1, func() error { _, err := m.Predict(row); return err })
	run("maps", rows, func() error { _, err := m.PredictRows(many); return err })
	run("matrix", rows, func() error { _, err := m.PredictMatrix(x, nil); return err })
}
