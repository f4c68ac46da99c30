package table

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// open reads from text in chunks of the given size.
func open(text string, chunkSize int) (*Reader, error) { return openWith(Options{}, text, chunkSize) }

func openWith(o Options, text string, chunkSize int) (*Reader, error) {
	r, err := NewReader("t.csv", strings.NewReader(text), o)
	if err != nil {
		return nil, err
	}
	if rows, ok := r.first.rowSource.(*csvRows); ok {
		rows.chunkSize = chunkSize
	}
	return r, nil
}

// every wants all of a file's columns as one kind.
func every(r *Reader, kind Kind) (want []Want) {
	for _, name := range r.Header() {
		want = append(want, Want{name, kind})
	}
	return want
}

// read reads the wanted columns, or all as Auto if none is given.
func read(text string, chunkSize int, want ...Want) (*Table, error) {
	return readWith(Options{}, text, chunkSize, want...)
}

func readWith(o Options, text string, chunkSize int, want ...Want) (*Table, error) {
	r, err := openWith(o, text, chunkSize)
	if err != nil {
		return nil, err
	}
	if want == nil {
		want = every(r, Auto)
	}
	return r.ReadAll(want)
}

// show writes numbers bare, texts quoted, and categories as values and codes.
func show(t *Table) string {
	var parts []string
	for _, c := range t.Columns {
		switch c.Kind {
		case Time:
			var times []string
			for _, x := range c.Numbers {
				times = append(times, showTime(x))
			}
			parts = append(parts, fmt.Sprintf("%s=%v", c.Name, times))
		case Number, Key:
			parts = append(parts, fmt.Sprintf("%s=%v", c.Name, c.Numbers))
		case Category:
			parts = append(parts, fmt.Sprintf("%s=%q%v", c.Name, c.Values, c.Codes))
		default:
			parts = append(parts, fmt.Sprintf("%s=%q", c.Name, c.Texts))
		}
	}
	return strings.Join(parts, " ")
}

func showTime(seconds float64) string {
	if math.IsNaN(seconds) {
		return "NaN"
	}
	return strings.TrimSuffix(time.UnixMilli(int64(math.Round(seconds*1000))).UTC().Format("2006-01-02T15:04:05.999"), "T00:00:00")
}

func lines(t *Table) (lines []int) {
	for row := range t.Rows {
		lines = append(lines, t.lines.line(row))
	}
	return lines
}

var chunkBytes = blockBytes(1)

var chunkSizes = []int{1, 7, 64, chunkBytes}

func checkReads(t *testing.T, text, expected string, want ...Want) {
	t.Helper()
	checkReadsWith(t, Options{}, text, expected, want...)
}

func checkReadsWith(t *testing.T, o Options, text, expected string, want ...Want) {
	t.Helper()
	for _, size := range chunkSizes {
		got, err := readWith(o, text, size, want...)
		if err != nil {
			t.Fatalf("chunks of %d: %v", size, err)
		}
		if show(got) != expected {
			t.Fatalf("chunks of %d:\n got %s\nwant %s", size, show(got), expected)
		}
	}
}

func checkRefuses(t *testing.T, text, message string) {
	t.Helper()
	for _, size := range chunkSizes {
		_, err := read(text, size)
		checkInputError(t, err, message)
	}
}

func checkInputError(t *testing.T, err error, message string) {
	t.Helper()
	if !inputerr.Is(err) || !strings.Contains(err.Error(), message) {
		t.Fatalf("got error %v\nwant an input error with %s", err, message)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

func utf16(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	return must(unicode.UTF16(order, bom).NewEncoder().String(text))
}

const clean = "size,town,n\n1.5,Łódź,3\n-2.25,Oslo,\n10,Łódź,4\n"

func TestFormsReadLikeTheCleanFile(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":              clean,
		"gzip":               gzipped(clean),
		"gzip members":       gzipped(clean[:20]) + gzipped(clean[20:]),
		"zstd":               string(must(zstd.NewWriter(nil)).EncodeAll([]byte(clean), nil)),
		"bars":               replace(",", "|"),
		"Unicode minus":      replace("-", "−"),
		"byte-order mark":    "\ufeff" + clean,
		"UTF-16 little":      utf16(clean, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 big, gzip":   gzipped(utf16(clean, unicode.BigEndian, unicode.UseBOM)),
		"CRLF":               replace("\n", "\r\n"),
		"CR":                 replace("\n", "\r"),
		"CRCRLF":             replace("\n", "\r\r\n"),
		"no last line end":   strings.TrimSpace(clean),
		"semicolons":         replace(",", ";"),
		"tabs":               replace(",", "\t"),
		"decimal commas":     replace(",", ";", ".", ","),
		"quoted decimals":    replace("1.5", `"1,5"`, "-2.25", `"-2,25"`),
		"sep line":           "sep=|\r\n" + replace(",", "|"),
		"spaces":             replace(",", " , ", "\n", " \n"),
		"tabs as padding":    replace(",", ",\t"),
		"invisible padding":  replace("Oslo", "\u00a0Oslo\x00\x00"),
		"quotes":             `"` + strings.TrimSuffix(replace(",", `" , "`, "\n", "\"\n\""), `"`),
		"blank rows":         "\n" + replace("\n", "\n\n  \n,,\n"),
		"empty last columns": replace("\n", ",,\n"),
		"only rows trail":    "size,town,n\n1.5,Łódź,3,\n-2.25,Oslo,,\n10,Łódź,4,\n",
		"only header trails": replace("n\n", "n,,\n"),
		"empty inner column": replace(",", ",,"),
		"title":              "Towns by size\n\n" + clean,
		"padded title":       "Towns by size,,\n,,\n" + clean,
		"repeated header":    replace("10,", "\ufeffsize,town,n\n10,"),
		"pandas index":       ",size,town,n\n0,1.5,Łódź,3\n1,-2.25,Oslo,\n2,10,Łódź,4\n",
		"index read back":    "Unnamed: 0,size,town,n\n0,1.5,Łódź,3\n1,-2.25,Oslo,\n2,10,Łódź,4\n",
		"number spellings":   replace("1.5", "+15E-1", "10", "10.", ",3", ",03.0"),
		"decomposed accents": replace("10,Łódź", "10,Ło\u0301dz\u0301"),
		"None as a number":   replace("Oslo,", "Oslo,None"),
		"#N/A":               replace("Oslo,", "Oslo,#n/a"),
	} {
		t.Run(name, func(t *testing.T) {
			checkReads(t, text, `size=[1.5 -2.25 10] town=["Łódź" "Oslo"][0 1 0] n=[3 NaN 4]`)
		})
	}
}

func TestCells(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"quoted empty cell":  {"a\n\"\"\n1\n\n2\n\"\"\n", `a=[NaN 1 2 NaN]`},
		"quoted empty row":   {"a,b\n1,2\n\"\",\"\"\n\"\"\n3,4\n", `a=[1 NaN 3] b=[2 NaN 4]`},
		"index of dates":     {",a\n2024-01-31,5\n2024-02-01,6\n", `column1=[2024-01-31 2024-02-01] a=[5 6]`},
		"signs":              {"a\n-\n+\n-\n", `a=["-" "+"][0 1 0]`},
		"quoting":            {"a,b\n\"x, \"\"y\"\"\r\nz\",1\n5'10\",2\n", `a=["x, \"y\"\r\nz" "5'10\""][0 1] b=[1 2]`},
		"missing labels":     {"a,b\nNA,1\n?,2\nnull,3\nx,4\n\"\",5\n", `a=["x"][-1 -1 -1 0 -1] b=[1 2 3 4 5]`},
		"None as a label":    {"a,b\nNone,None\nbrick,NA\n", `a=["None" "brick"][0 1] b=["None"][0 -1]`},
		"no values":          {"a,b\n,1\nNA,2\n", `a=[][-1 -1] b=[1 2]`},
		"codes":              {"a\n007\n3.0\n3\nA/5\nPC 1\nW2\n", `a=["007" "3" "A/5" "PC 1" "W2"][0 1 1 2 3 4]`},
		"dates":              {"a;b\n31.01.2024;2024-01-31\n", `a=[2024-01-31] b=[2024-01-31]`},
		"versions":           {"a,b\n1.2.10,3-1-12\n", `a=["1.2.10"][0] b=["3-1-12"][0]`},
		"duplicates":         {"a,a,a.1,a\n1,2,3,4\n", `a=[1] a.2=[2] a.1=[3] a.3=[4]`},
		"unnamed":            {"a,,c\n1,2,3\n", `a=[1] column2=[2] c=[3]`},
		"comma thousands":    {"a;b\n1,234.50;x\n-12,345;x\n12,34,567;x\n", `a=[1234.5 -12345 1.234567e+06] b=["x"][0 0 0]`},
		"point thousands":    {"a;b\n1.234,50;x\n−2.000;x\n", `a=[1234.5 -2000] b=["x"][0 0]`},
		"other thousands":    {"a;b\n1 234;1'234.5\n1\u202f000\u202f000,5;12’000\n", `a=[1234 1.0000005e+06] b=[1234.5 12000]`},
		"neighbour's point":  {"a,b\n950,2.5\n\"1,234\",1\n", `a=[950 1234] b=[2.5 1]`},
		"short and empty":    {"a;b;c\n12345678;1.234;1.234\n;0.5;0,5\n1234567;1.234;1.234\n;1;1\n", `a=[1.2345678e+07 NaN 1.234567e+06 NaN] b=[1.234 0.5 1.234 1] c=[1234 0.5 1234 1]`},
		"tags":               {"a,b|c\nx,d|e\n", `a=["x"][0] b|c=["d|e"][0]`},
		"own point":          {"a;b\n1.234;x\n0.5;y\n", `a=[1.234 0.5] b=["x" "y"][0 1]`},
		"own comma":          {"a;b\n1,234;2.5\n0,5;1\n", `a=[1.234 0.5] b=[2.5 1]`},
		"neighbour's comma":  {"a;b\n1,234;2,5\n", `a=[1.234] b=[2.5]`},
		"three decimals":     {"a,b\n1.234,1\n950,2\n", `a=[1.234 950] b=[1 2]`},
		"three after tabs":   {"a\tb\n1.234\t1\n950.000\t2\n", `a=[1.234 950] b=[1 2]`},
		"commas in names":    {"w, kg;h, m\n70,5;1,8\n", `w, kg=[70.5] h, m=[1.8]`},
		"index and a column": {",a\n0,5\n1,6\n", `a=[5 6]`},
		"array columns":      {"0,1,2\n5,6,7\n", `0=[5] 1=[6] 2=[7]`},
		"years as names":     {"land,2019,2020,2021\nx,5,6,7\n", `land=["x"][0] 2019=[5] 2020=[6] 2021=[7]`},
		"Total as a label":   {"a,b\nTotal,1\nx,2\nTotal,3\n", `a=["Total" "x"][0 1 0] b=[1 2 3]`},
	} {
		t.Run(name, func(t *testing.T) { checkReads(t, c.text, c.want) })
	}
}

// counted returns rows "0,x" to "n-1,x".
func counted(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "%d,x\n", i)
	}
	return b.String()
}

func TestRefusals(t *testing.T) {
	zipped := gzipped("a,b\n" + counted(500))
	for name, c := range map[string]struct{ text, message string }{
		"empty":            {"", "t.csv is empty"},
		"blank":            {"\n ,\n", "t.csv is empty"},
		"no rows":          {"a,b\n\n", "header on line 1 but no rows"},
		"cut gzip":         {zipped[:len(zipped)/2], "cut short"},
		"cut gzip end":     {zipped[:len(zipped)-3], "cut short"},
		"workbook":         {"PK\x03\x04\x14\x00", "Excel workbook"},
		"binary":           {"\x7fELF\x02\x01\x00\x00\xfe\n\x00\x90", "binary"},
		"bare UTF-16":      {utf16("a,b\n1,2\n", unicode.LittleEndian, unicode.IgnoreBOM), "UTF-16"},
		"Latin-1 cell":     {"\ufeffa,b\n1,x\n2,caf\xe9\n", `line 3, column "b": "caf\xe9" is not UTF-8`},
		"Latin-1 name":     {"a,caf\xe9\n1,2\n", `line 1: the column name "caf\xe9" is not UTF-8`},
		"short row":        {"a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3: the row has 2 cells but the header on line 1 has 3"},
		"pushed over":      {"a,b\nx,1\nLee, Al,\ny,2\n", "line 3: the row has 3 cells"},
		"unclosed quote":   {"a,b\n1,x\n2,\"y\n3,z\n", "line 3, cell 2: a quote opens a cell and is never closed"},
		"closed by next":   {"a,b\n1,x\n2,\"y\n3,\"z\"\n", "line 3, cell 2: a quoted cell goes on"},
		"quote in header":  {"a,\"b\n1,2\n", "line 1: a quote opens"},
		"late unnamed":     {"a,,c\n" + strings.Repeat("1,,3\n", 1000) + "1,2,3\n", `line 1002: cell 2 holds "2" but the header on line 1 has no name`},
		"R's row names":    {"a,b\nr1,1,2\nr2,3,4\n", `line 2: cell 3 holds "2"`},
		"no header, dates": {"2024-01-01,a\n2024-01-02,b\n2024-01-03,c\n", "--no-header"},
		"word at the top":  {"a,b\n" + strings.Repeat("oops,x\nhm,x\n", 3) + counted(3000), `line 2, column "a": "oops" is not a number`},
		"bad groups":       {"a;b\n1,234.5;x\n12,34.5;x\n2;x\n", `line 3, column "a": "12,34.5" is not a number`},
		"too wide":         {strings.Repeat("a\t", maxColumns) + "a\n1\n", "line 1: more than 20000 columns"},
		"late too wide":    {"a,b\n" + counted(1000) + strings.Repeat(",", 2*maxColumns), "line 1002, cell 20001: more than 20000 columns"},
		"no header":        {"39, clerk, 7.5\n50, cook, 8\n", "no header: line 1"},
		"no header, text":  {"red,round\nred,flat\nblue,round\n", "no header: line 1"},
		"units row":        {"a,b\nkg,m\n1,2\n3,4\n", `line 2, column "a": "kg" is not a number`},
		"total row":        {"a,b\nx,1\ny,2\nTotal,3\n", "line 4: the last row is labelled as a total"},
		"late word": {"a,b\n" + counted(3000) + "oops,x\n", `line 3002, column "a": "oops" is not a number; ` +
			`correct it or leave the cell empty, or pass --categorical "a" to read it as labels or --ignore "a"`},
		"many dashes":      {"a,b\n" + strings.Repeat("1,x\n-,x\n-,x\n", 9), `line 3, column "a": "-" is not a number`},
		"many errors":      {"a\n" + strings.Repeat("1\n#DIV/0!\n#REF!\n#NAME?\n#VALUE!\n", 9), `line 3, column "a": "#DIV/0!" is not a number`},
		"late comma":       {"a,b\n" + counted(3000) + "\"1,5\",x\n", `line 3002, column "a": "1,5" has another decimal mark`},
		"recurring word":   {"a,b\n" + counted(30) + strings.Repeat("unknown,x\n", 30), `line 32, column "a": "unknown"`},
		"1,234":            {"a,b\n950,2\n\"1,234\",1\n", `line 3, column "a": "1,234" could have a thousands separator`},
		"1.234":            {"a;b\n950;2\n1.234;1\n", `pass --decimal point or --decimal comma`},
		"1.234 after tabs": {"a\tb\n950\t2\n1.234\t1\n", `"1.234" could have a thousands separator`},
		"1.234 beside 2,5": {"a,b\n1.234,\"2,5\"\n", `"1.234" could have a thousands separator`},
	} {
		t.Run(name, func(t *testing.T) { checkRefuses(t, c.text, c.message) })
	}
}

func TestDisguisedNumbersAreNeverCategories(t *testing.T) {
	for problem, cells := range map[string][]string{
		"is infinite":           {"inf", "-Infinity"},
		"is too large":          {"1e999", "-2.5E+400"},
		"has unusual thousands": {"1_000"},
		"has a percent sign":    {"12%", "-1,5 %"},
		"has a currency sign":   {"$5", "-$1,200.50", "($3)", "12,50 €", "R$ 7", "CHF 3.20"},
		"has an unusual minus":  {"(12.5)", "12.5-", "–3", "(1,234.5)"},
		"is a number that a":    {"'12"},
		"has digits other":      {"１２．５", "٤٢"},
	} {
		for _, cell := range cells {
			checkRefuses(t, "a;b\n"+strings.Repeat(cell+";x\n", 3), fmt.Sprintf(`line 2, column "a": %q %s`, cell, problem))
		}
	}
}

func TestOverlongRow(t *testing.T) {
	_, err := read("a,b\n1,x\n2,x\n3,x\n4,\""+strings.Repeat("y\n", maxRowBytes/2+1), chunkBytes)
	checkInputError(t, err, "line 5: the row is longer than 16 MiB")
}

func TestWantedKinds(t *testing.T) {
	const text = "id,junk,Code,junk\n007,caf\xe9,3.0,inf\n8,$5, NA ,x\n"
	checkReads(t, text, `Code=["3.0" "NA"] Code=["3"][0 -1] Code=[3 NaN] id=["007" "8"][0 1]`,
		Want{"code", Text}, Want{"Code", Category}, Want{" CODE ", Number}, Want{"id", Category})

	// The first error in the file wins, and no flag is offered for a fixed kind.
	_, err := read("a,b\n1,2\n3,x\ny,4\n5\n", chunkBytes, Want{"a", Number}, Want{"b", Number})
	checkInputError(t, err, `line 3, column "b": "x"`)
	if strings.Contains(err.Error(), "--") {
		t.Errorf("offers a flag: %v", err)
	}
}

func TestFind(t *testing.T) {
	r := must(open("age,Age,income,height,weight\n1,2,3,4,5\n", chunkBytes))
	for name, want := range map[string]string{"age": "age", "Age": "Age", "INCOME": "income"} {
		if got := must(r.Find(name)); got != want {
			t.Errorf("Find(%q) = %q, want %q", name, got, want)
		}
	}
	_, err := r.Find("AGE")
	checkInputError(t, err, `fits both column 1 ("age") and column 2 ("Age")`)
	_, err = r.Find("wieght")
	checkInputError(t, err, `t.csv has no column "wieght"; the nearest names are "weight", "height"`)
}

func TestLine(t *testing.T) {
	for _, size := range chunkSizes {
		got := lines(must(read("sep=,\nTitle\n\na,b\r\n1,x\r\n2,\"y\r\nz\"\r\r3,x\n4,x\na,b\n5,x", size)))
		if want := []int{5, 6, 9, 10, 12}; !slices.Equal(got, want) {
			t.Errorf("chunks of %d: lines %v, want %v", size, got, want)
		}
	}
}

func TestBatches(t *testing.T) {
	text := "a,b\n" + counted(2000) + "oops,x\n"
	rows := 0
	var last error
	for batch, err := range must(open(text, 100)).Batches([]Want{{"a", Number}}) {
		if last = err; err != nil {
			continue
		}
		for row, value := range batch.Columns[0].Numbers {
			if value != float64(rows) || batch.lines.line(row) != rows+2 {
				t.Fatalf("row %d is %v on line %d", rows, value, batch.lines.line(row))
			}
			rows++
		}
	}
	checkInputError(t, last, "line 2002")
	if rows < 1900 {
		t.Errorf("only %d rows came before the error", rows)
	}

	r := must(open("a,b\n"+counted(300_000), 100))
	for batch, err := range r.Batches([]Want{{"a", Number}}) {
		must(batch, err)
		break
	}
	if r.first.rowSource.(*csvRows).ended {
		t.Error("the first batch needed the whole file")
	}
	for _, err := range must(open(text, 100)).Batches([]Want{{"a", Auto}}) {
		if err == nil {
			t.Error("a kind was inferred from one batch")
		}
	}
}

func TestOpen(t *testing.T) {
	dir := t.TempDir()
	_, err := Open(dir, Options{})
	checkInputError(t, err, "found no files")
	_, err = Open(filepath.Join(dir, "absent.csv"), Options{})
	checkInputError(t, err, "absent.csv")
}

func TestInspect(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.csv")
	must(0, os.WriteFile(path, []byte("x,\x1b[1my,z,w\n1,a,1,\n2,b\a,2,\n6,A,?!,\nNA,A,4,\n"), 0o600))
	var out strings.Builder
	must(0, Inspect(&out, path, Options{}))
	const want = `4 rows, 4 columns

column      type      missing  values
x           number    1        min 1, median 2, mean 3, max 6, standard deviation 2.64575
"\x1b[1my"  category  0        3 distinct: "A" (2), "a" (1), "b\a" (1); "a" and "A" are one label in training, unless --keep-case is given
z           refused   -        line 4, column "z": "?!" is not a number; correct it or leave the cell empty, or pass --categorical "z" to read it as labels or --ignore "z" to leave the column out
w           category  4        none
`
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}
