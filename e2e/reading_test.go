//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/lockstep-train/lockstep/internal/fixtures"
)

// A sale is a row of a small table that has a column of each kind.
type sale struct {
	Day    string  `parquet:"day"`
	Price  float64 `parquet:"price"`
	Town   string  `parquet:"town"`
	Member bool    `parquet:"member"`
	Sold   string  `parquet:"sold"`
}

func sales() (rows []sale) {
	for i := range 300 {
		rows = append(rows, sale{fmt.Sprintf("2024-%02d-%02d", 1+i%12, 1+i%28), 900.25 + float64(i*37%400),
			[]string{"Köln", "Graz", "Nîmes"}[i%3], i%5 < 2, map[bool]string{true: "yes", false: "no"}[i*37%400 < 120]})
	}
	return rows
}

func spell(header string, rows []sale, line func(i int, s sale) string) string {
	for i, s := range rows {
		header += line(i, s)
	}
	return header
}

func TestEveryFormGivesTheModelAndPredictionsOfTheCleanFile(t *testing.T) {
	t.Parallel()
	const header = "day,price,town,member,sold\n"
	m, rows := newMachine(t), sales()
	plain := func(_ int, s sale) string {
		return fmt.Sprintf("%s,%.2f,%s,%t,%s\n", s.Day, s.Price, s.Town, s.Member, s.Sold)
	}
	clean := spell(header, rows, plain)
	m.write("clean.csv", clean)
	m.write("latin.csv", strings.NewReplacer("ö", "\xf6", "î", "\xee").Replace(clean))
	m.write("german.csv", spell("\ufeffUmsatz\r\n\r\nday;price;town;member;sold\r\n", rows, func(_ int, s sale) string {
		price := strings.Replace(strings.Replace(fmt.Sprintf("|%.2f", s.Price), ".", ",", 1), "|1", "1.", 1)
		return fmt.Sprintf("%s.%s.%s;%s;%s;%s;%s\r\n", s.Day[8:], s.Day[5:7], s.Day[:4], strings.TrimPrefix(price, "|"), s.Town, map[bool]string{true: "Y", false: "N"}[s.Member], s.Sold)
	}))
	m.write("typed.csv", spell("|day|price|town|member|sold\n", rows, func(i int, s sale) string {
		if i%7 == 0 {
			s.Town, s.Sold = strings.ToUpper(s.Town), strings.ToUpper(s.Sold)
		}
		return fmt.Sprintf("%d| %s | %.2f | \"%s\" | %t | %s\n", i, s.Day, s.Price, s.Town, s.Member, s.Sold)
	}))
	packer, err := zstd.NewWriter(nil)
	check(t, err)
	m.write("packed.zst", string(packer.EncodeAll([]byte(clean), nil)))
	check(t, parquet.WriteFile(m.path("sales.parquet"), rows))
	check(t, os.Mkdir(m.path("parts"), 0o700))
	m.write("parts/1.csv", spell(header, rows[:100], plain))
	m.write("parts/2.csv", spell(header, rows[100:], plain))
	m.wrapper = []string{"sh", "-c", `exec "$@" <clean.csv`, "sh"}

	m.run("coordinator --data clean.csv --target sold --out clean %s", tiny).says(`"day" is a date`)
	want := m.run("lockstep predict --model clean/model.safetensors clean.csv").stdout.String()
	for _, data := range []string{"latin.csv --encoding latin1", "german.csv", "typed.csv", "packed.zst", "sales.parquet", "parts", "parts/*.csv", "-"} {
		m.run("coordinator --data %s --target SOLD --out run --overwrite %s", data, tiny)
		// A model remembers decimal commas and the order of days and months, and is otherwise the same.
		if data != "german.csv" && m.model("run") != m.model("clean") || tensors(m.read("run/model.safetensors")) != tensors(m.read("clean/model.safetensors")) {
			t.Errorf("%s gives another model", data)
		}
		if got := m.run("lockstep predict --model clean/model.safetensors %s", data).stdout.String(); got != want {
			t.Errorf("%s gives other predictions", data)
		}
	}

	// A row's prediction does not depend on its neighbours.
	m.write("one.csv", header+plain(0, rows[299]))
	if got := lines(m.run("lockstep predict --model clean/model.safetensors one.csv").stdout.String()); got[1] != lines(want)[300] {
		t.Errorf("alone, the last row gets %s", got[1])
	}
	m.write("vague.csv", header+"01/02/2024,1000,Graz,true,no\n")
	m.start("lockstep predict --model clean/model.safetensors vague.csv").exits(2).says("--dates")
	m.run("lockstep predict --model clean/model.safetensors vague.csv --dates dmy")
}

func TestGroupsAndTestData(t *testing.T) {
	t.Parallel()
	m, text := newMachine(t), "customer,x,y\n"
	for i := range 500 {
		text += fmt.Sprintf("c%d,%d.5,%d\n", i%50, i, i%3)
	}
	m.write("t.csv", text)
	const train = "coordinator --data t.csv --target y --group customer --out run " + tiny
	m.run(train)
	customers := map[int]int{}
	for _, line := range lines(m.read("run/holdout.csv"))[1:] {
		var row int
		_, err := fmt.Sscanf(line, "%d,", &row)
		check(t, err)
		customers[(row-1)%50]++
	}
	if got := m.metrics("run").Holdout.Rows; len(customers) != 10 || got != 100 {
		t.Errorf("%d held-out rows from %v, want 10 whole customers", got, customers)
	}

	m.write("test.csv", "y,x\n1,3\n2,4\n,5\n")
	m.write("bad.csv", "y,x\n1,3\n7,4\n")
	if out := m.run(train + " --test-data test.csv").says("already finished").stdout.String(); !strings.Contains(out, "Scores on 2 rows of test.csv") || m.metrics("run").Test.Rows != 2 {
		t.Errorf("got:\n%s", out)
	}
	m.start(train + " --test-data bad.csv --overwrite").exits(2).says(`--test-data: bad.csv, line 3: column "y" is 7`)
}

func TestDeltaLakeAndDurationsReadAsTheirCleanTwins(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for folder, messy := range map[string]string{"delta-lake": "messy", "parquet-durations": "messy.parquet"} {
		inspect := func(name string) string {
			return m.run("lockstep inspect %s", fixtures.Path(t, "messy/"+folder+"/"+name)).stdout.String()
		}
		if got, want := inspect(messy), inspect("clean.csv"); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", folder, got, want)
		}
	}
}

func TestRawTablesTrainAsTheyAre(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, options, says string }{
		{"HR_comma_sep.csv.gz", "left", "Found 3008 duplicate rows"},
		{"adult.data.gz", "column15 --no-header", `positive one is ">50K"`},
		{"penguins_raw.csv", "Species", `"Region" is left out: it is constant`},
		{"weatherAUS.csv.gz", "RainTomorrow", "Left out 3267 rows"},
		{"weatherAUS-2018-riskmm.csv.gz", "RainTomorrow", `column "RISK_MM" alone gives "RainTomorrow" away`},
		{"winequality-red.csv", "quality", "It has 6 classes"},
		{"titanic-train.csv", "Survived", `"PassengerId" is left out`},
	} {
		t.Run(c.file, func(t *testing.T) {
			m := newMachine(t)
			p := m.run("coordinator --out run --epochs 1 --hidden 8 --threads 1 --data %s --target %s", fixtures.Path(t, "raw/"+c.file), c.options).says(c.says)
			if leaks := p.said("alone gives"); leaks != strings.Count(c.says, "alone gives") {
				t.Errorf("%d columns are called leaks", leaks)
			}
			if c.options == "Survived" {
				m.run("lockstep predict --model run/model.safetensors --keep PassengerId %s", fixtures.Path(t, "raw/titanic-test.csv"))
			}
		})
	}
}
