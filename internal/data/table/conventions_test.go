package table

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func conventionsOf(flags, text string) Conventions {
	return must(readWith(parseFlags(flags), text, chunkBytes)).Conventions
}

func showConventions(c Conventions) string {
	return string(must(json.Marshal(struct {
		C Conventions `json:"c,omitzero"`
	}{c})))
}

// inBatches reads as predict does, with the kinds that ReadAll finds.
func inBatches(o Options, text string, chunkSize int) string {
	var want []Want
	whole := must(readWith(o, text, chunkSize))
	for _, c := range whole.Columns {
		if c.Kind != Category {
			want, c.Numbers = append(want, Want{c.Name, c.Kind}), nil
		}
	}
	for batch, err := range must(openWith(o, text, chunkSize)).Batches(want) {
		for _, c := range must(batch, err).Columns {
			for _, same := range whole.Columns {
				if same.Name == c.Name {
					same.Numbers = append(same.Numbers, c.Numbers...)
				}
			}
		}
	}
	return show(whole)
}

func TestMissingWords(t *testing.T) {
	type row struct {
		X float32 `parquet:"x"`
		N int64   `parquet:"n"`
	}
	for _, c := range []struct{ flags, text, want string }{
		{"--missing -200", "a,b\n-200,x\n-200.0,-200.0\n-2e2,y\n200,z\n", `a=[NaN NaN NaN 200] b=["x" "y" "z"][0 -1 1 2]`},
		{"--missing tbd,-", "a;b\nTBD;-\n-;1\ntbd;1\n1,5;2\n", `a=[NaN NaN NaN 1.5] b=[NaN 1 1 2]`},
		{"--missing -99.5", "a;b\n-99,5;1\n1,5;2\n", `a=[NaN 1.5] b=[1 2]`},
		{"--missing A=0", "a,b\n0,0\n1,1\n", `a=[NaN 1] b=[0 1]`},
		{"--missing a=x", "a,b\nx,x\n1,y\n2,y\n", `a=[NaN 1 2] b=["x" "y"][0 1 1]`},
		{"--missing -1 --not-missing b=-1", "a,b\n-1,-1\n1,1\n", `a=[NaN 1] b=[-1 1]`},
		{"--missing 1900-01-01,0", "a\n1900-01-01 00:00:00\n0\n2024-01-31\n", `a=[NaN NaN 2024-01-31]`},
		{"--missing -99.9,n=7", parquetOf([]row{{-99.9, 7}, {7, 8}}), `x=[NaN 7] n=[NaN 8]`},
		{"--not-missing NA,", "a,b\nNA,NA\nZA,1\n,2\n?,3\n", `a=["NA" "ZA"][0 1 -1 -1] b=[NaN 1 2 3]`},
		{"--not-missing NA --missing b=NA", "a,b,c\nNA,NA,1\nZA,x,2\n", `a=["NA" "ZA"][0 1] b=["x"][-1 0] c=[1 2]`},
	} {
		t.Run(c.flags, func(t *testing.T) {
			checkReadsWith(t, parseFlags(c.flags), c.text, c.want)
			if got := inBatches(Options{Conventions: conventionsOf(c.flags, c.text)}, c.text, 7); got != c.want {
				t.Errorf("a model reads %s", got)
			}
		})
	}
	for flags, message := range map[string]string{
		"--missing NA --not-missing na": `"NA" is in both`,
		"--missing c=0":                 `"c=0" in --missing or --not-missing: t.csv has no column "c"`,
		"--not-missing b=NA":            `line 3, column "b": "NA" is neither a number nor a date`,
	} {
		_, err := readWith(parseFlags(flags), "a,b\n1,2\n3,NA\n4,5\n6,7\n", chunkBytes)
		checkInputError(t, err, message)
	}
}

func TestConventionsHoldOnlyWhatACleanFileWouldNotNeed(t *testing.T) {
	for _, c := range []struct{ flags, text, want string }{
		{"", "a,b,c\n1.5,2024-01-31,x\n1.234,2024-02-01,y\n", ``},
		{"", "a;b\n1.5;1\n1.234;2\n", ``},
		{"--decimal point --dates dmy", "a,b\n1.234,2024-01-31\n", ``},
		{"", "a;b;c;d\n1,5;1;x;31.01.2024\n", `"decimal":{"a":"comma","b":"comma"},"dates":{"d":"dmy"}`},
		{"", "a,b\n\"1,234.5\",1.5\n", `"decimal":{"a":"point"}`},
		{"--decimal point --dates mdy", "a;b\n1.234;01/02/2024\n", `"decimal":{"a":"point"},"dates":{"b":"mdy"}`},
		{"--missing x,a=-1.0,x --not-missing NA", "a\n1\n", `"missing":["a=-1","x"],"not_missing":["NA"]`},
	} {
		want := "{}"
		if c.want != "" {
			want = `{"c":{` + c.want + `}}`
		}
		if got := showConventions(conventionsOf(c.flags, c.text)); got != want {
			t.Errorf("%q: got %s, want %s", c.text, got, want)
		}
	}

	inDirectory(t, map[string]string{"1.csv": "a;b\n1,5;2,5\n", "2.csv": "a;b\n1.5;2,5\n"})
	if got := showConventions(must(readPath(".", Options{})).Conventions); got != `{"c":{"decimal":{"b":"comma"}}}` {
		t.Errorf("files that disagree gave %s", got)
	}
}

func TestConventionsSettleOnlyWhatIsAmbiguous(t *testing.T) {
	const german, american, mixed = "a;b;d\n1,5;1.200.000;31.01.2024\n", "a,d\n\"1,234.5\",01/31/2024\n", "a;b\n1.5;2,5\n"
	for _, c := range []struct{ training, flags, text, want string }{
		{german, "", "A;b;d\n1,250;150.000;01.02.2024\n", `A=[1.25] b=[150000] d=[2024-02-01]`},
		{german, "", "b\n150.000\n", `b=[150000]`},
		{german, "", "b,d\n150.000,01/02/2024\n0.5,01/13/2024\n", `b=[150 0.5] d=[2024-01-02 2024-01-13]`},
		{german, "", "a,b\n0.5,150.000\n", `a=[0.5] b=[150]`},
		{german, "--decimal point --dates mdy", "b;d\n150.000;01.02.2024\n", `b=[150] d=[2024-01-02]`},
		{american, "", "a,d\n\"1,234\",2024-03-04\n5,01/02/2024\n6,01/03/2024\n", `a=[1234 5 6] d=[2024-03-04 2024-01-02 2024-01-03]`},
		{mixed, "", "a;b\n0.5;1,250\n", `a=[0.5] b=[1.25]`},
	} {
		o := parseFlags(c.flags)
		o.Conventions = conventionsOf("", c.training)
		checkReadsWith(t, o, c.text, c.want)
		for _, size := range chunkSizes {
			if got := inBatches(o, c.text, size); got != c.want {
				t.Errorf("%q in batches: got %s, want %s", c.text, got, c.want)
			}
		}
	}
}

func TestConventionsPassToTheNextModel(t *testing.T) {
	o := parseFlags("--not-missing -1")
	o.Conventions = conventionsOf("--missing a=-1,x", "a;b;d\n1,5;2,5;31.01.2024\n")
	got := must(readWith(o, "A,d\n-1,2024-01-31\n0.5,x\n", chunkBytes))
	if show(got) != "A=[-1 0.5] d=[2024-01-31 NaN]" ||
		showConventions(got.Conventions) != `{"c":{"decimal":{"b":"comma"},"dates":{"d":"dmy"},"missing":["x"],"not_missing":["-1"]}}` {
		t.Error(show(got), showConventions(got.Conventions))
	}
}

func TestDatesWaitOnlySoLongBeforeTheTrainingOrderIsTaken(t *testing.T) {
	const columns = 4096 // so that few rows can wait
	want := make([]Want, columns)
	for i := range want {
		want[i] = Want{"n", Number}
	}
	want[0] = Want{"d", Time}
	o := Options{Conventions: Conventions{Dates: map[string]string{"d": "mdy"}}}
	text := "d,n\n" + strings.Repeat("01/02/2024,1\n", heldCells/columns+1) + "13/02/2024,1\n"
	for _, size := range []int{heldCells / columns * 7, chunkBytes} {
		var last error
		for _, err := range must(openWith(o, text, size)).Batches(want) {
			last = err
		}
		checkInputError(t, last, `"13/02/2024" has day and month in another order than the training table`)
	}
}

func TestABuilderFollowsConventions(t *testing.T) {
	want := []Want{{"a", Number}, {"d", Time}, {"c", Category}}
	conventions := conventionsOf("--missing -200 --not-missing NA", "a;d;c\n1,5;01/31/2024;x\n")
	b := NewBuilder(want, Options{Conventions: conventions})
	for _, row := range [][]any{{"150.000", "01/02/2024", "NA"}, {1.125, nil, -200}, {-200, -200, "x"}} {
		for i, cell := range row {
			b.Put(i, ValueOf(cell))
		}
		must(0, b.EndRow())
	}
	if got := show(must(b.Table())); got != `a=[150000 1.125 NaN] d=[2024-01-02 NaN NaN] c=["NA" "x"][0 -1 1]` {
		t.Error(got)
	}
	labels, _ := conventions.MissingValues(want[2])
	_, codes := conventions.MissingValues(want[0])
	if got := fmt.Sprint(labels[:2], labels[len(labels)-1], codes); got != "[ ?]-200[-200]" {
		t.Error(got)
	}
}
