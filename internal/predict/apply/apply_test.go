package apply

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/sample"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPool(t *testing.T, threads int) *infer.Pool {
	m, err := model.Load("../../../model/testdata/version-2.safetensors")
	check(t, err)
	cpu, err := nn.NewCPU(threads, "")
	check(t, err)
	t.Cleanup(cpu.Close)
	return infer.NewPool(cpu, m.Networks, m.Encoding)
}

func fileOf(t *testing.T, text string) File {
	path := filepath.Join(t.TempDir(), "t.csv")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return File{Path: path, Log: phrase.Logger{}}
}

// oneByOne is what Predict must write, with each row in a batch of its own.
func oneByOne(t *testing.T, f File, pool *infer.Pool) string {
	var out []byte
	format := CSV(&pool.Target, []string{"months"})
	reader, err := table.Open(f.Path, f.Reading)
	check(t, err)
	for rows, err := range reader.Batches(append(pool.Encoding.Wants(), table.Want{Name: "months", Kind: table.Text})) {
		check(t, err)
		binding, months := pool.Bind(rows.Columns), rows.Columns[len(rows.Columns)-1].Texts
		for row := range rows.Rows {
			line := infer.Pipeline{Pool: pool, Prepare: func(p *infer.Part) { out = format.Append(out, rows.Start+row, months[row:row+1], p.Predictions) }}
			check(t, line.Run(infer.Batch{Rows: 1, Encode: func(e *infer.Encoder, _, _ int) (*nn.Examples, error) {
				return e.EncodeRange(binding, row, row+1), nil
			}}))
		}
	}
	check(t, reader.Close())
	return string(out)
}

type brokenPipe struct{ writes int }

func (b *brokenPipe) Write([]byte) (int, error) {
	b.writes++
	return 0, io.ErrClosedPipe
}

func TestPredictKeepsOrderAndStopsAtAnError(t *testing.T) {
	const rows = 20_000 // several blocks, each of several parts
	text, keep := string(sample.CSV(rows)), []string{"months"}
	good := fileOf(t, text)
	want := oneByOne(t, good, newPool(t, 1))
	for _, threads := range []int{1, 5} {
		var out strings.Builder
		if err := good.Predict(newPool(t, threads), &out, keep); err != nil || out.String() != want {
			t.Errorf("%d threads: %d bytes (%v) differ from the %d wanted", threads, out.Len(), err, len(want))
		}
	}

	var out strings.Builder
	err := fileOf(t, text+"soon,1,1,1,monthly,east,no\n").Predict(newPool(t, 2), &out, keep)
	if got := out.String(); err == nil || !strings.Contains(err.Error(), fmt.Sprint("line ", rows+2)) || !strings.HasSuffix(got, "\n") || !strings.HasPrefix(want, got) {
		t.Errorf("a bad last row gave %d bytes and %v", len(got), err)
	}
	var pipe brokenPipe
	if err := good.Predict(newPool(t, 2), &pipe, nil); !errors.Is(err, io.ErrClosedPipe) || pipe.writes != 1 {
		t.Errorf("%d writes to a closed pipe gave %v", pipe.writes, err)
	}
}

func FuzzCellsAreQuotedAsEncodingCSVDoes(f *testing.F) {
	for _, cell := range []string{"", "a", " a", "\u00a0a", "a,b", `5'10"`, "a\nb", "a\rb", `\.`, "=1,2", "\xff"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		var want strings.Builder
		check(t, csv.NewWriter(&want).WriteAll([][]string{{escapeFormula(cell), ""}}))
		if got := string(appendCells(nil, []string{cell})) + "\n"; got != want.String() {
			t.Errorf("got %q, want %q", got, &want)
		}
	})
}
