package table

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// inDirectory writes files, and makes their directory the current one.
func inDirectory(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(0, os.MkdirAll(filepath.Dir(name), 0o700))
		must(0, os.WriteFile(name, []byte(text), 0o600))
	}
}

func readPath(path string, o Options) (*Table, error) {
	r, err := Open(path, o)
	if err != nil {
		return nil, err
	}
	defer func() { must(0, r.Close()) }()
	return r.ReadAll(every(r, Auto))
}

func TestManyFiles(t *testing.T) {
	type row struct {
		Day string  `parquet:"day"`
		X   float64 `parquet:"x"`
	}
	inDirectory(t, map[string]string{
		"d/1.csv": "x,day\n1.5,01/02/2024\n", "d/2.csv.gz": gzipped("Day;extra;X\n\n03/02/2024;a;2,5\n"), "d/3.csv": "x,day\n", "d/4.csv": "",
		"d/k=5/5.parquet": parquetOf([]row{{"02/13/2024", 3}}), "d/_SUCCESS": "ok", "d/.1.csv.crc": "\x00", "d/_tmp/6.csv": "junk",
	})
	for _, path := range []string{"d", "d/*"} {
		var notes string
		var done, total int64
		got := must(readPath(path, Options{Note: func(s string) { notes += s }, Progress: func(d, all int64) {
			if d < done || d > all {
				t.Errorf("progress went from %d to %d of %d", done, d, all)
			}
			done, total = d, all
		}}))
		if want := "x=[1.5 2.5 3] day=[2024-01-02 2024-03-02 2024-02-13]"; show(got) != want {
			t.Errorf("%s: got %s, want %s", path, show(got), want)
		}
		if where := filepath.ToSlash(got.Where(0) + "; " + got.Where(1) + "; " + got.Where(2)); where != "d/1.csv, line 2; d/2.csv.gz, line 3; d/k=5/5.parquet, row 1" {
			t.Error(where)
		}
		if !strings.Contains(notes, `has a column "extra"`) || !strings.Contains(notes, `"k", are not read`) || done == 0 || done != total {
			t.Errorf("notes %q, %d of %d bytes", notes, done, total)
		}
	}
}

func TestPaths(t *testing.T) {
	inDirectory(t, map[string]string{"a[1].csv": "x\n1\n", "a1.csv": "x,y\n2,3\n", "a2.csv": "x,z\n4,5\n"})
	if got := show(must(readPath("a[1].csv", Options{}))); got != "x=[1]" {
		t.Error(got)
	}
	_, err := readPath("a?.csv", Options{})
	checkInputError(t, err, `a2.csv has no column "y"`)
	_, err = readPath("b*.csv", Options{})
	checkInputError(t, err, "found no files to read at b*.csv")

	defer func(stdin *os.File) { must(0, os.Stdin.Close()); os.Stdin = stdin }(os.Stdin)
	os.Stdin = must(os.Open("a1.csv"))
	if got := must(readPath("-", Options{})); show(got) != "x=[2] y=[3]" || got.Where(0) != "standard input, line 2" {
		t.Error(show(got), got.Where(0))
	}
}

func TestFilesListsWhatOpenReads(t *testing.T) {
	inDirectory(t, map[string]string{"d/1.csv": "x\n1\n", "d/e/2.csv": "x\n2\n", "d/empty.csv": "", "d/_SUCCESS": "ok"})
	for path, want := range map[string]string{
		"d": "d/1.csv d/e/2.csv", "d/*.csv": "d/1.csv", "d/e/2.csv": "d/e/2.csv", "-": "", "s3://bucket/d": "",
	} {
		if got := filepath.ToSlash(strings.Join(must(Files(path)), " ")); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	_, err := Files("absent.csv")
	checkInputError(t, err, "absent.csv")
}

func TestHiddenNames(t *testing.T) {
	inDirectory(t, map[string]string{"d/_day=1/1.csv": "x\n1\n", "d/_temporary/2.csv": "x\n2\n", "d/e/3.csv": "x\n3\n"})
	for path, want := range map[string]string{"d": "x=[1 3]", "d/*/*.csv": "x=[1 3]", "./*/_temporary/*": "x=[2]", "d/e/../e/*": "x=[3]"} {
		if got := show(must(readPath(path, Options{}))); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
	_, err := readPath("d/[", Options{})
	checkInputError(t, err, "as a pattern has a syntax error")
}

func TestWhichFutureFilesAPathWouldRead(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("d", 0o777); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{
		".": true, "d": true, "d/../d/": true, "d/*": true, "d/*/*.csv": true, "[cd]": true,
		"": false, "-": false, "e": false, "*.csv": false, "d/*.csv": false, "d/*/part-*": false, "s3://d/run": false,
	} {
		if WouldRead(path, "d/run/holdout.csv") != want || WouldRead(path, "d/.run/holdout.csv") {
			t.Errorf("%q: want %t, and never a hidden file", path, want)
		}
	}
}
