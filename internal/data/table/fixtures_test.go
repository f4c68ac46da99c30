package table

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/fixtures"
)

func readFile(t *testing.T, path string, kind Kind) *Table {
	r := must(Open(path, Options{Dates: "mdy"}))
	t.Cleanup(func() { must(0, r.Close()) })
	return must(r.ReadAll(every(r, kind)))
}

func TestCSVSpectrum(t *testing.T) {
	dir := fixtures.Path(t, "formats/csv-spectrum")
	for _, file := range must(os.ReadDir(filepath.Join(dir, "csvs"))) {
		var want []map[string]string
		must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "json", strings.TrimSuffix(file.Name(), "csv")+"json"))), &want))
		table := readFile(t, filepath.Join(dir, "csvs", file.Name()), Text)
		got := make([]map[string]string, table.Rows)
		for row := range got {
			got[row] = map[string]string{}
			for _, c := range table.Columns {
				got[row][c.Name] = c.Texts[row]
			}
		}
		if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Errorf("%s:\n got %q\nwant %q", file.Name(), got, want)
		}
	}
}

func TestRealTables(t *testing.T) {
	for _, c := range []struct {
		path    string
		rows    int
		kinds   string // each column's initial
		column  int
		missing int // in that column
	}{
		{"raw/HR_comma_sep.csv.gz", 14999, "nnnnnnnncc", 0, 0},
		{"raw/penguins_raw.csv", 344, "cncccccctnnnncnnc", 14, 14},
		{"raw/titanic-train.csv", 891, "nnnccnnncncc", 5, 177},
		{"raw/titanic-test.csv", 418, "nnccnnncncc", 4, 86},
		{"raw/weatherAUS.csv.gz", 145460, "tcnnnnncnccnnnnnnnnnncc", 6, 69835},
		{"raw/winequality-red.csv", 1599, "nnnnnnnnnnnn", 0, 0},
		{"tasks/adult-train.csv.gz", 32561, "ncncncccccnnncc", 0, 0},
	} {
		table := readFile(t, fixtures.Path(t, c.path), Auto)
		kinds := ""
		for _, column := range table.Columns {
			kinds += column.Kind.String()[:1]
		}
		missing := table.Rows - len(slices.DeleteFunc(slices.Clone(table.Columns[c.column].Numbers), math.IsNaN))
		if table.Rows != c.rows || kinds != c.kinds || missing != c.missing {
			t.Errorf("%s: %d rows, kinds %s, %d missing; want %+v", c.path, table.Rows, kinds, missing, c)
		}
	}
	_, err := Open(fixtures.Path(t, "raw/adult.data.gz"), Options{})
	checkInputError(t, err, "--no-header")
	r := must(Open(fixtures.Path(t, "raw/adult.data.gz"), Options{Header: "no"}))
	defer func() { must(0, r.Close()) }()
	if adult := must(r.ReadAll(every(r, Auto))); adult.Rows != 32561 || adult.Columns[0].Numbers[0] != 39 {
		t.Errorf("adult.data has %d rows, and starts with %v", adult.Rows, adult.Columns[0].Numbers[0])
	}
}

func TestParquetTesting(t *testing.T) {
	twins := 0
	for _, path := range must(filepath.Glob(fixtures.Path(t, "formats/parquet/*.parquet"))) {
		got := readFile(t, path, Auto)
		twin := strings.TrimSuffix(path, ".parquet") + "_expect.csv"
		if _, err := os.Stat(twin); err != nil {
			continue
		}
		twins++
		want := readFile(t, twin, Auto)
		for i, c := range want.Columns {
			c.Name = got.Columns[i].Name // some end in a colon in one of the two
		}
		if show(got) != show(want) {
			t.Errorf("%s differs from its twin", path)
		}
	}
	if twins != 3 {
		t.Errorf("compared %d files", twins)
	}
	for _, c := range []struct{ file, column, want string }{
		{"alltypes_dictionary", "timestamp_col", "[2009-01-01 2009-01-01T00:01:00]"},
		{"alltypes_dictionary", "float_col", "[0 1.1]"},
		{"alltypes_dictionary", "bool_col", `["true" "false"][0 1]`},
		{"int32_decimal", "value", "[1 2 3 "},
	} {
		r := must(Open(fixtures.Path(t, "formats/parquet/"+c.file+".parquet"), Options{}))
		if got := show(must(r.ReadAll([]Want{{c.column, Auto}}))); !strings.HasPrefix(got, c.column+"="+c.want) {
			t.Errorf("%s: got %s, want %s", c.file, got, c.want)
		}
		must(0, r.Close())
	}
}
