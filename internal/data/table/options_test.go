package table

import (
	"strings"
	"testing"
)

func parseFlags(line string) (o Options) {
	for _, flag := range strings.Split(line, "--")[1:] {
		words := append(strings.Fields(strings.Replace(flag, "=", " ", strings.Count(strings.Fields(flag)[0], "="))), "true")
		option, _ := o.List().Find(words[0])
		must(0, option.Set(words[1]))
	}
	return o
}

func TestFlagsSettleFiles(t *testing.T) {
	for _, c := range []struct{ flags, text, want string }{
		{"--encoding latin1", "caf\xe9,b\n\x80,1\n", `café=["€"][0] b=[1]`},
		{"--encoding shift_jis", "a,b\n\x83\x7c,1\n", `a=["ポ"][0] b=[1]`},
		{"--encoding latin1", "\ufeffé,b\nx,1\n", `é=["x"][0] b=[1]`},
		{"--no-header", "39, ,\n39, ,\n50, cook, 8\n", `column1=[39 39 50] column2=["cook"][-1 -1 0] column3=[NaN NaN 8]`},
		{"--header yes", "10,20\n1,2\n", `10=[1] 20=[2]`},
		{"--separator :", "a:b\n1:2\n", `a=[1] b=[2]`},
		{"--separator comma", "a;x,b\nc;d,2\n", `a;x=["c;d"][0] b=[2]`},
		{"--decimal point", "a;b\n1.234;1,234\n", `a=[1.234] b=[1234]`},
		{"--decimal comma", "a;b\n1.234;1,234\n", `a=[1234] b=[1.234]`},
		{"--dates dmy", "a\n01/02/2024\n", `a=[2024-02-01]`},
		{"--dates mdy", "a\n01/02/2024\n", `a=[2024-01-02]`},
	} {
		t.Run(c.flags, func(t *testing.T) { checkReadsWith(t, parseFlags(c.flags), c.text, c.want) })
	}
}

func TestFlagsThatDoNotFit(t *testing.T) {
	for _, c := range []struct{ flags, text, message string }{
		{"--encoding klingon", clean, `--encoding "klingon" is not known`},
		{"--encoding utf-8", "a\ncaf\xe9\n", "is not UTF-8"},
		{"--separator ab", clean, "want one ASCII character"},
		{"--decimal comma", clean, `"1.5" has another decimal mark`},
		{"--dates mdy", "a\n13/02/2024\n", "does not fit --dates mdy"},
		{"--no-header", "1,2\n3,4\n5\n", "line 3: the row has 1 cell but others have 2"},
	} {
		_, err := readWith(parseFlags(c.flags), c.text, chunkBytes)
		checkInputError(t, err, c.message)
	}
}

func TestNotes(t *testing.T) {
	for text, want := range map[string]string{
		"a\n24/01/15\n":                         `t.csv, line 2, column "a": "24/01/15" is read as day, month, year; if the year is first, save it with four digits`,
		"a,b\n1,2\n,\n\n,\n3,4\n,\n5,6\n,\n,\n": "t.csv: skipped 3 rows of nothing but separators; to keep such a row, write NA in one of its cells",
		"a,b\n1,2\n\n3,4\n,\n":                  "",
		",a\n7,1\n3,2\n":                        "",
		",a\nx,1\ny,2\n":                        "t.csv has a row index with no name, which is left out; give it a name to use it as a column",
		"a\n2\nx\ny\nz\nu\nv\n":                 "",
		"a\n2\nw\nx\ny\nz\n4\n2\n4\n2\n": `t.csv, line 3, column "a": "w" is the first of many cells that are not numbers, ` +
			"so the column is read as labels, though most of its cells are numbers",
		clean:            "",
		"a,b,a\n1,2,3\n": `t.csv repeats column names, so column 3 is read as "a.1"`,
		"a;b,c\nx;y,z\n": `t.csv is split at ";", though "," splits it as evenly; pass --separator if that is wrong`,
	} {
		for _, size := range chunkSizes {
			got := ""
			if must(readWith(Options{Note: func(s string) { got += s }}, text, size)); got != want {
				t.Errorf("%q in chunks of %d: got note %q, want %q", text, size, got, want)
			}
		}
	}
}
