package apply

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/sample"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func predictor(t *testing.T, threads int) *model.Predictor {
	m, err := model.Load("../../../model/testdata/version-2.safetensors")
	check(t, err)
	cpu, err := nn.NewCPU(threads, "")
	check(t, err)
	t.Cleanup(cpu.Close)
	return m.Predictor(cpu)
}

func fileOf(t *testing.T, text string) File {
	path := filepath.Join(t.TempDir(), "t.csv")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return File{Path: path, Log: phrase.Logger{}}
}

// oneByOne is what Predict must write, with no goroutine or part of its own.
func oneByOne(t *testing.T, f File, p *model.Predictor) string {
	var out strings.Builder
	w := NewWriter(&out, &p.Encoding.Target, []string{"months"})
	reader, err := table.Open(f.Path, f.Reading)
	check(t, err)
	for batch, err := range reader.Batches(append(p.Encoding.Wants(), table.Want{Name: "months", Kind: table.Text})) {
		check(t, err)
		rows := make([]int32, batch.Rows)
		for i := range rows {
			rows[i] = int32(i)
		}
		check(t, Rows(p, p.Encoding.Bind(batch.Columns), slices.Values(rows), func(row int, prediction []float64) {
			w.Row(batch.Columns[len(batch.Columns)-1].Texts[row:row+1], prediction)
		}))
	}
	check(t, errors.Join(w.Flush(), reader.Close()))
	return out.String()
}

type brokenPipe struct{ writes int }

func (b *brokenPipe) Write([]byte) (int, error) {
	b.writes++
	return 0, io.ErrClosedPipe
}

func TestPredictKeepsOrderAndStopsAtAFault(t *testing.T) {
	const rows = 20_000 // several blocks, each of several parts
	text, keep := string(sample.CSV(rows)), []string{"months"}
	good := fileOf(t, text)
	want := oneByOne(t, good, predictor(t, 1))
	for _, threads := range []int{1, 5} {
		var out strings.Builder
		if err := good.Predict(predictor(t, threads), &out, keep); err != nil || out.String() != want {
			t.Errorf("%d threads: %d bytes (%v) differ from the %d wanted", threads, out.Len(), err, len(want))
		}
	}

	var out strings.Builder
	err := fileOf(t, text+"soon,1,1,1,monthly,east,no\n").Predict(predictor(t, 2), &out, keep)
	if got := out.String(); err == nil || !strings.Contains(err.Error(), fmt.Sprint("line ", rows+2)) || !strings.HasSuffix(got, "\n") || !strings.HasPrefix(want, got) {
		t.Errorf("a bad last row gave %d bytes and %v", len(got), err)
	}
	var pipe brokenPipe
	if err := good.Predict(predictor(t, 2), &pipe, nil); !errors.Is(err, io.ErrClosedPipe) || pipe.writes != 1 {
		t.Errorf("%d writes to a closed pipe gave %v", pipe.writes, err)
	}
}

func FuzzCellsAreQuotedAsEncodingCSVDoes(f *testing.F) {
	for _, cell := range []string{"", "a", " a", "\u00a0a", "a,b", `5'10"`, "a\nb", "a\rb", `\.`, "=1,2", "\xff"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		var want strings.Builder
		check(t, csv.NewWriter(&want).WriteAll([][]string{{inert(cell), ""}}))
		if got := string(appendCells(nil, []string{cell})) + "\n"; got != want.String() {
			t.Errorf("got %q, want %q", got, &want)
		}
	})
}
