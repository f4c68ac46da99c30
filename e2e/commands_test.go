//go:build unix

package e2e

import (
	"compress/gzip"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/sample"
)

func TestBadInputExitsWith2BeforeAnyWorkerIsWaitedFor(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	c.write("t.csv", "size,colour,kind,same\n1,red,a,1\n2,blue,b,1\n3,red,a,1\n4,red,b,1\n")
	c.write("ragged.csv", "x,y\n1,a\n2,b\n3,a,extra\n")
	c.write("c.yaml", "target: kind\nepochs: many\n")
	const table = "--data t.csv --target kind "
	for options, want := range map[string]string{
		"--data absent.csv --target kind":               "absent.csv",
		"--data t.csv":                                  `"colour"`,
		"--data t.csv --target kinds":                   `"kind"`,
		"--data t.csv --target same":                    "nothing to learn",
		"--data ragged.csv --target y":                  "line 4",
		"--target kind":                                 "--data is needed",
		"--data t.csv --config c.yaml":                  "c.yaml, line 2",
		table + "--task regress":                        "line 2",
		table + "--ignore shape":                        "--ignore",
		table + "--ignore size,colour":                  "no column left",
		table + "--test-data -":                         "cannot be a pipe",
		table + "--positive c":                          "--positive",
		table + "--lr -1":                               "--lr",
		table + "--holdout 1":                           "--holdout",
		table + "--validation 1":                        "--validation",
		table + "--weight colour":                       "colour",
		table + "--batch 0":                             "--batch",
		table + "--hidden 99999,99999":                  "--hidden",
		table + "--activation swish":                    "--activation",
		table + "--output linear":                       "--output",
		table + "--kernels sse":                         "--kernels",
		table + "--out t.csv":                           "--out",
		table + "--token-file t.absent":                 "t.absent",
		table + "--no-such-flag":                        "--no-such-flag",
		table + "--output sigmoid --loss cross-entropy": "--loss",
	} {
		if p := c.coordinator(4, options).exits(2).says(want); p.said("Waiting") > 0 {
			t.Errorf("%s: it waited for workers", options)
		}
	}
	c.start("coordinator --spawn").exits(2).says("--workers")
	c.with("LOCKSTEP_TOKEN=short").start("coordinator --workers 1 --spawn").exits(2).says("short enough to guess")
	c.start("worker").exits(2).says("--join")
	c.start("lockstep predict t.csv").exits(2).says("--model")
	c.start("lockstep eval --model t.csv t.csv").exits(2).says("t.csv cannot be used as a model")
	c.start("lockstep inspect").exits(2).says("want one file")
	c.start("lockstep train").exits(2).says("unknown command")
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func TestTrainInspectPredictEval(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	coordinator := m.run("coordinator --epochs 5 --split last").says("synthetic").says("rows/s")
	dirs, _ := filepath.Glob(m.path("runs/synthetic_churn-*"))
	dir := "runs/" + filepath.Base(dirs[0])
	results, model := m.metrics(dir), dir+"/model.safetensors"
	if results.Validation.Rows < 400 || results.Holdout.Rows != 1000 || results.Holdout.AUC < 0.93 || results.Baseline.AUC != 0.5 || !strings.Contains(coordinator.stdout.String(), model) {
		t.Fatalf("got %s\n%s", m.read(dir+"/metrics.json"), &coordinator.stdout)
	}

	// The held-out rows, as a file of their own, get the run's own scores and predictions.
	table := lines(m.read(dir + "/synthetic.csv"))
	m.write("held.csv", strings.Join(slices.Concat(table[:1], table[4001:]), "\n"))
	if got := decode[scores](t, m.run("lockstep eval --json --model %s held.csv", model).stdout.String()); got.AUC != results.Holdout.AUC || got.Baseline.Accuracy != results.Baseline.Accuracy {
		t.Errorf("eval gives %+v, and the run %+v", got, results.Holdout)
	}
	predictions, held := lines(m.run("lockstep predict --model %s held.csv --keep %s", model, sample.Target).stdout.String()), lines(m.read(dir+"/holdout.csv"))
	if predictions[0] != sample.Target+",prediction,probability_no,probability_yes" || len(predictions) != 1001 {
		t.Fatalf("%d lines under %s", len(predictions), predictions[0])
	}
	for i := 1; i < len(held); i++ {
		if want := fmt.Sprintf("%d,%s", 4000+i, predictions[i]); held[i] != want {
			t.Fatalf("holdout.csv has %s, want %s", held[i], want)
		}
	}

	// Columns match by name, whatever their order and separator.
	m.write("a.csv", "months,monthly_fee,support_calls,hours_used,plan,region\n3,99.5,5,,monthly,atlantis\n")
	m.write("b.csv", "extra;region;plan;hours_used;support_calls;monthly_fee;months\nx;atlantis;monthly;NA;5;99,5;3\n")
	a, b := m.run("lockstep predict --model %s a.csv", model).says(`"region" has a value that the model does not know in 1 row`), m.run("lockstep predict --model %s b.csv", model)
	if a.stdout.String() != b.stdout.String() || !strings.HasPrefix(lines(a.stdout.String())[1], "yes,") {
		t.Errorf("got %s and %s", &a.stdout, &b.stdout)
	}
	m.write("c.csv", "months,plan\n3,monthly\n")
	m.start("lockstep predict --model %s c.csv", model).exits(2).says("monthly_fee")
	m.start("lockstep eval --model %s a.csv", model).exits(2).says(sample.Target)

	for file, want := range map[string]string{model: `one-hot of "monthly"`, "held.csv": "1000 rows"} {
		if got := m.run("lockstep inspect %s", file).stdout.String(); !strings.Contains(got, want) {
			t.Errorf("inspect %s lacks %s:\n%s", file, want, got)
		}
	}
}

func TestSeparatorsAndCompressionGiveTheSameModel(t *testing.T) {
	t.Parallel()
	m, clean := newMachine(t), string(sample.CSV(300))+"1,2,3,4,yearly,east,\n"
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(strings.ReplaceAll(clean, ",", "\t")))
	check(t, err)
	check(t, w.Close())
	for name, text := range map[string]string{"comma.csv": clean, "semicolon.csv": strings.ReplaceAll(clean, ",", ";"), "tab.tsv.gz": packed.String()} {
		m.write(name, text)
		m.run("coordinator --data %s --target %s %s --out %[1]s.run", name, sample.Target, tiny).says("Left out 1 row with no")
	}
	if m.model("comma.csv.run") != m.model("semicolon.csv.run") || m.model("comma.csv.run") != m.model("tab.tsv.gz.run") {
		t.Error("the models differ")
	}
}

func TestANameColumnDoesNotHideDuplicates(t *testing.T) {
	t.Parallel()
	m, text := newMachine(t), "name,x,y\n"
	for i := range 600 {
		text += fmt.Sprintf("n%d,%d,%d\n", i, i%400, i%2)
	}
	m.write("t.csv", text)
	m.run("coordinator --data t.csv --target y %s", tiny).says("Found 200 duplicate rows")
}

func TestEachKindOfTargetIsLearned(t *testing.T) {
	t.Parallel()
	m, text := newMachine(t).with(oneThread), "x,z,amount,quadrant\n"
	for i := range 2000 {
		x, z := math.Sin(float64(i)), math.Cos(float64(i)*0.37)
		text += fmt.Sprintf("%.3f,%.3f,%.0f,%t-%t\n", x, z, 5e5+1e5*x*z, x > 0, z > 0)
	}
	m.write("t.csv", text)
	m.run("coordinator --data t.csv --target amount --ignore quadrant --epochs 30 --out amount").says("Task: regress")
	if s := m.metrics("amount").Holdout; s.RMSE > 0.15*s.Baseline.RMSE {
		t.Errorf("RMSE %g beside a guess's %g", s.RMSE, s.Baseline.RMSE)
	}
	for _, options := range []string{"", "--recipe plain --activation tanh", "--loss binary-cross-entropy", "--loss squared-error --optimizer sgd --momentum 0.9 --lr 0.3"} {
		m.run("coordinator --data t.csv --target quadrant --ignore amount --hidden 32,32 --epochs 30 --out quadrant --overwrite %s", options).says("It has 4 classes")
		if got := m.metrics("quadrant").Holdout.Accuracy; got < 0.95 {
			t.Errorf("%q: accuracy %g", options, got)
		}
	}
}
