//go:build unix

package e2e

import (
	"fmt"
	"html"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/fixtures"
)

const quickly = "coordinator --target y --recipe quick --out run --overwrite "

// warns requires a warning on the console and at the top of the report.
func (m machine) warns(p *process, text string) {
	m.t.Helper()
	top, _, _ := strings.Cut(html.UnescapeString(m.read("run/report.html")), "</header>")
	if p.says("Warning: ").says(text); !strings.Contains(top, text) {
		m.t.Errorf("the report's top lacks %q", text)
	}
}

func (p *process) isCalm() {
	p.t.Helper()
	if p.said("Warning") > 0 {
		p.t.Errorf("%v warns", p.cmd.Args)
	}
}

func TestHeavyTailsAreFollowed(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	for name, rows := range map[string]int{"train.csv": 2000, "test.csv": 1000} {
		m.generate(name, "a,b,y", rows, func(x, _ float64, r *rand.Rand) string {
			a, b := math.Exp(2*r.NormFloat64()), r.NormFloat64()/r.NormFloat64()
			return fmt.Sprintf("%.4f,%.4f,%.4f", a, b, 2*a-b+3*math.Sin(x)+r.NormFloat64())
		})
	}
	if m.run(quickly + "--data train.csv --test-data test.csv").says("linear path"); m.metrics("run").Test.RMSE > 1.3 {
		t.Errorf("the RMSE is %g, and the noise 1", m.metrics("run").Test.RMSE)
	}
	t.Run("to the same bytes on emulated arm64", func(t *testing.T) {
		const options = "coordinator --target y --hidden 4 --members 1 --epochs 1 --weight w --out run --data "
		m.generate("t.csv", "a,w,y", 300, func(x, _ float64, r *rand.Rand) string {
			a := math.Exp(2 * r.NormFloat64())
			return fmt.Sprintf("%.4f,%.4f,%.4f", a, r.Float64(), 2*a+x)
		})
		arm := emulateARM(t)
		arm.run("arm64/"+options+"%s", m.path("t.csv")).says("linear path")
		if m.run(options + "t.csv --overwrite"); arm.model("run") != m.model("run") {
			t.Error("the models differ")
		}
	})
}

func TestACodeInTheTargetStopsTheRunUntilItIsSettled(t *testing.T) {
	t.Parallel()
	m, row := newLearner(t), 0
	m.generate("t.csv", "y", 300, func(x, _ float64, _ *rand.Rand) string {
		if row++; row%10 == 0 {
			return "-200"
		}
		return fmt.Sprintf("%.2f", 50+10*x)
	})
	m.start(quickly + "--data t.csv").exits(2).says(`line 11: the target "y" is -200`).says("--missing=y=-200")
	m.run(quickly + "--data t.csv --not-missing=y=-200")
	m.run(quickly + "--data t.csv --missing=y=-200").says("Left out 30 rows")
	if s := decode[scores](t, m.run("lockstep eval --json --model run/model.safetensors t.csv").stdout.String()); s.Rows != 270 || s.RMSE > 2 {
		t.Errorf("the model forgot the code: %+v", s)
	}
}

func TestAModelReadsOneRowAsItsTableWasRead(t *testing.T) {
	t.Parallel()
	m, text := newLearner(t), "cost;day;y\n"
	for i := range 200 {
		text += fmt.Sprintf("%d.%03d.000;%s;%d,5\n", 1+i%3, i, time.Unix(int64(i)*86400, 0).UTC().Format("02/01/2006"), i*i)
	}
	m.write("t.csv", text)
	m.run(quickly + "--data t.csv")
	predict := func(row string) string {
		m.write("one.csv", row)
		return m.run("lockstep predict --model run/model.safetensors one.csv").stdout.String()
	}
	if want := predict("cost,day\n950000,1970-02-03\n"); predict("cost;day\n950.000;03/02/1970\n") != want || predict("cost,day\n950,1970-03-02\n") == want {
		t.Error("the row was read otherwise")
	}
}

func TestDivergingMembersAreLeftOutOnAnyCluster(t *testing.T) {
	t.Parallel()
	if racing {
		t.Skip("too slow with the race detector")
	}
	// At this rate, some members diverge and some do not.
	c := newCluster(t, "--data t.csv --target y --optimizer sgd --lr 0.45 --hidden 32 --epochs 12 --threads 1")
	c.generate("t.csv", "y", 1500, func(x, z float64, r *rand.Rand) string { return fmt.Sprintf("%.3f", x*z+x+0.3*r.NormFloat64()) })
	p := c.start("coordinator --out run --workers 2 --spawn --exchange peers %s", c.options)
	c.finishes(p.says("It is left out, and the others go on"))
	if s := c.metrics("run").Holdout; s.RMSE > 0.6*s.Baseline.RMSE || !strings.Contains(c.read("run/report.html"), "diverged") {
		t.Errorf("the RMSE is %g", s.RMSE)
	}
	for _, options := range []string{"", "--validation 0"} {
		c.run("coordinator --data t.csv --init run/model.safetensors --optimizer sgd --lr 1e6 --out next --overwrite %s", options).says("the starting model is kept")
		if c.model("next") != c.model("run") {
			t.Errorf("%q: the model differs from the starting one", options)
		}
	}
}

func TestNetworksThatCannotFitAreRefused(t *testing.T) {
	t.Parallel()
	if racing || runtime.GOOS != "linux" {
		t.Skip("needs a limit on memory that the process can see")
	}
	m := newMachine(t).under(`ulimit -d 1000000 && "$@"`)
	m.start("coordinator --hidden 4000,4000").exits(2).says("GiB of memory, and there is room here for 977 MiB").says("fewer --members")
	m.run("coordinator " + tiny)
}

func TestTheSplitIsTheSameWhicheverColumnsAreUsed(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	for _, rows := range []int{2000, 90_000} { // the larger is split by a hash
		r, text := rand.New(rand.NewPCG(1, 1)), &strings.Builder{}
		text.WriteString("ref_id,price,a,b,c,y\n")
		for i, row := 0, ""; i < rows; i++ {
			if i%10 != 1 { // else it repeats the one before
				row = fmt.Sprintf("$%d,%d,k%d,%d,%d", r.IntN(9), r.IntN(9), r.IntN(30), r.IntN(1_000_000), r.IntN(2))
			}
			fmt.Fprintf(text, "%d,%s\n", i*7919%100_003, row)
		}
		m.write("t.csv", text.String())
		var want []string
		for _, options := range []string{"--ignore price", "--ignore price,c,ref_id", "--categorical price,a", "--ignore price --numeric-only"} {
			p := m.run("coordinator --data t.csv --target y --recipe plain --hidden none --epochs 1 --out run --overwrite %s", options)
			var held []string
			for _, line := range lines(m.read("run/holdout.csv"))[1:] {
				held = append(held, strings.Split(line, ",")[0])
			}
			if want == nil {
				want = held
			}
			for i, row := range held {
				if strings.HasSuffix(row, "1") && (i+1 == len(held) || decode[int](t, held[i+1]) != decode[int](t, row)+1) {
					t.Fatalf("%s: row %s is held out without its duplicate", options, row)
				}
			}
			if !slices.Equal(held, want) || rows == 2000 && p.said(`Found 200 duplicate rows, apart from "ref_id"`) != 1 {
				t.Errorf("%d rows, %s: other rows are held out, or the duplicates are miscounted", rows, options)
			}
		}
	}
}

func TestAnIgnoredColumnMayHoldAnythingOrBeAbsent(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	m.write("1.csv", "x,notes,cost,y\n1,a,$5,a\n2,b,7,b\n")
	m.write("2.csv", "y,cost,x\na,inf,3\nb,1,4\n")
	m.run(quickly + "--data [12].csv --ignore notes,cost --holdout 0").says("Read 4 rows").says("with 1 column")
}

func TestRowsThatWereTrainedOnAreNoticed(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	rule := func(x, _ float64, r *rand.Rand) string { return fmt.Sprint(r.Float64() < sigmoid(x)) }
	m.generate("a.csv", "y", 1000, rule)
	m.generate("b.csv", "y", 1001, rule)
	m.write("some.csv", m.read("b.csv")+strings.Join(lines(m.read("a.csv"))[1:54], "\n"))
	m.write("both.csv", m.read("b.csv")+strings.Join(lines(m.read("a.csv"))[1:], "\n"))
	m.warns(m.run(quickly+"--data a.csv --holdout 0 --test-data some.csv"), "overlaps the training rows: about 5%")
	m.run("coordinator --target y --recipe quick --data a.csv --holdout 0 --test-data b.csv --out old").isCalm()
	m.run(quickly + "--data b.csv --init old/model.safetensors").isCalm()
	m.warns(m.run(quickly+"--data both.csv --init old/model.safetensors"), "of the held-out rows, so the scores flatter it")
}

func TestLastRowsThatAreNotTheLatestAreNoticed(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	for _, step := range []int64{1, -1, 7919} {
		day := int64(0)
		m.generate("t.csv", "day,y", 300, func(x, _ float64, r *rand.Rand) string {
			day = (day + step) % 1000
			return fmt.Sprintf("%s,%.3f", time.Unix(1e9+day*86400, 0).UTC().Format(time.DateOnly), x+r.NormFloat64())
		})
		if p := m.run(quickly + "--data t.csv --split last --ignore day"); step == 1 {
			p.isCalm()
		} else {
			m.warns(p, `by "day" those are not the latest`)
		}
	}
}

func TestScoresAreWeighted(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	m.generate("t.csv", "w,y", 1000, func(x, _ float64, r *rand.Rand) string { // the light rows are noise
		if r.IntN(2) == 0 {
			return fmt.Sprintf("0.0001,%.3f", 10+r.NormFloat64())
		}
		return fmt.Sprintf("1,%.3f", x)
	})
	m.write("bare.csv", strings.Replace(m.read("t.csv"), ",w,", ",other,", 1))
	out := m.run(quickly + "--data t.csv --weight w --test-data t.csv").stdout.String()
	eval := func(args string) scores {
		return decode[scores](t, m.run("lockstep eval --json --model run/model.safetensors %s", args).stdout.String())
	}
	got := m.metrics("run")
	if got.Holdout.RMSE > 0.3 || math.Abs(got.Baseline.RMSE-1) > 0.2 || strings.Count(out, `weighted by "w"`) != 2 || !strings.Contains(m.read("run/report.html"), "weighted by") {
		t.Errorf("got %s", out)
	}
	if eval("t.csv").RMSE != got.Test.RMSE || eval("bare.csv --weight other").RMSE != got.Test.RMSE || eval("bare.csv").RMSE < 5 {
		t.Error("eval does not weigh the rows as the run did")
	}
}

func TestHardTablesToLearn(t *testing.T) {
	t.Parallel()
	m, file := newLearner(t), func(name string) string { return fixtures.Path(t, "messy/learning/"+name+".csv") }
	const train = "coordinator --out run --overwrite --data "
	if m.run(train+"%s --target y --test-data %s", file("heavy-tails-train"), file("heavy-tails-test")); m.metrics("run").Test.RMSE > 3 {
		t.Errorf("heavy tails: the RMSE is %g", m.metrics("run").Test.RMSE)
	}
	m.run(train+"%s --target claims", file("counts")).says("looks like a count")
	var actual, predicted float64
	for _, pair := range m.predicted(file("counts"), "claims") {
		actual, predicted = actual+pair[0], predicted+pair[1]
	}
	if math.Abs(predicted/actual-1) > 0.2 {
		t.Errorf("%g claims are predicted, of %g", predicted, actual)
	}
	m.start(train+"%s --target y", file("code-in-target")).exits(2).says("--missing")
	m.warns(m.run(quickly+"--data %s", file("leak-in-many-labels")), `"ticket" alone gives`)
	m.run(quickly+"--data %s", file("class-called-na")).says("--not-missing NA").says("Of its 2 classes")
	m.run(quickly+"--data %s --not-missing NA", file("class-called-na")).says("It has 3 classes")
}

func TestAWorkersOwnErrorIsLoggedAndTheOthersGoOn(t *testing.T) {
	t.Parallel()
	if racing || runtime.GOOS != "linux" {
		t.Skip("needs a limit on memory that the process can see")
	}
	c := newCluster(t, "--data t.csv --target y --recipe plain --hidden 4000,4000 --epochs 1 --holdout 0 --optimizer sgd --threads 1")
	c.write("t.csv", "x,y\n1,a\n2,b\n")
	coordinator := c.coordinator(1)
	c.under(`ulimit -d 250000 && "$@"`).start("worker --join %s --threads 1", c.address).exits(1).says("of memory")
	coordinator.says("Worker 1 has failed: the run's networks need about")
	c.finishes(c.worker(), coordinator)
}
