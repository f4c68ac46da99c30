//go:build unix

package e2e

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/data/sample"
	"github.com/lockstep-train/lockstep/internal/fixtures"
	"github.com/lockstep-train/lockstep/model"
)

func needsONNXRuntime(t *testing.T) {
	if os.Getenv("LOCKSTEP_PYTHON") == "" {
		t.Skip("LOCKSTEP_PYTHON is not set")
	}
}

// checkedExample runs onnx's checker on a file, tries it on no rows, and then runs the example that predicts with it.
const checkedExample = `import numpy, onnx, onnxruntime, runpy, sys
onnx.checker.check_model(sys.argv[1], full_check=True)
session = onnxruntime.InferenceSession(sys.argv[1])
empty = {i.name: numpy.empty(0, object if i.type == "tensor(string)" else float) for i in session.get_inputs()}
assert all(len(output) == 0 for output in session.run(None, empty))
runpy.run_path("../examples/predict_onnx.py", run_name="__main__")`

// agreesWithONNX exports a model, and compares onnxruntime with predict on a table.
func (m machine) agreesWithONNX(path, data, separator string) {
	t := m.t
	t.Helper()
	m.run("lockstep export --model %s --onnx model.onnx", path)
	var complaints bytes.Buffer
	python := exec.Command(os.Getenv("LOCKSTEP_PYTHON"), "-B", "-c", checkedExample, m.path("model.onnx"), data, "--separator", separator)
	python.Stderr = &complaints
	out, err := python.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &complaints)
	}
	m.agree(path, string(out), m.run("lockstep predict --model %s %s", path, data).stdout.String())
}

// agree compares what onnxruntime and predict wrote for a model.
func (m machine) agree(path, fromRuntime, fromPredict string) {
	t := m.t
	t.Helper()
	got, err := csv.NewReader(strings.NewReader(fromRuntime)).ReadAll()
	check(t, err)
	want, err := csv.NewReader(strings.NewReader(fromPredict)).ReadAll()
	check(t, err)
	if len(got) != len(want) || !slices.Equal(got[0], want[0]) {
		t.Fatalf("%d lines under %q, want %d under %q", len(got), got[0], len(want), want[0])
	}

	trained, err := model.Load(path)
	check(t, err)
	number := func(text string) float64 {
		x, err := strconv.ParseFloat(text, 64)
		check(t, err)
		return x
	}
	const tolerance = 1e-4
	target, largest := trained.Encoding.Target, 0.0
	for i, row := range want[1:] {
		theirs, difference := got[i+1], 0.0
		if target.Classes == nil { // float32 is relative to the target's spread, or to a value far outside it
			y := number(row[0])
			difference = math.Abs(number(theirs[0])-y) / max(target.Scale, math.Abs(y-target.Center))
		} else { // the classes may differ only in a tie
			share := func(class string) float64 { return number(row[1+slices.Index(target.Classes, class)]) }
			difference = share(row[0]) - share(theirs[0])
		}
		for j := 1; j < len(row); j++ {
			difference = max(difference, math.Abs(number(theirs[j])-number(row[j])))
		}
		if largest = max(largest, difference); !(difference <= tolerance) {
			t.Fatalf("row %d: onnxruntime gives %q, and predict %q", i+1, theirs, row)
		}
	}
	t.Logf("%d rows differ by at most %.2g", len(want)-1, largest)
}

// awkwardTable has each kind of column, under names that the graph also uses. With
// strange cells, it also has what training never saw: other spellings, labels, years and sizes.
func awkwardTable(strange bool) string {
	r := rand.New(rand.NewPCG(1, 2))
	cities := []string{"Großstadt", "İzmir", "São Paulo", "a|b (c)", "None", "3", "etc.", "東京"}
	answers, years := []string{"yes", "no"}, 3
	if strange {
		cities = append(cities, " GROSSSTADT ", "sa\u0303o\u00a0paulo.", "3.00", "ＮＯＮＥ", "etc..", "Atlantis", "NA", "?")
		answers, years = append(answers, "TRUE", "0", "1.0", "Off", "maybe"), 300
	}
	var text strings.Builder
	text.WriteString("prediction,prediction_,probabilities,_1,__2,when,clock,city,shop,code,größe,two,three,price\n")
	for row := range 600 {
		x, city, shop := r.NormFloat64(), r.IntN(len(cities)), r.IntN(40+years/30)
		when := time.Unix(1e9+int64((r.Float64()-0.5)*float64(years)*365*86400), 0).UTC()
		if row%10 == 0 {
			when = time.Date(when.Year()/4*4, 12, 31+row/10%2, 23, 59, 59, 0, time.UTC)
		}
		cells := []string{
			fmt.Sprint(x), fmt.Sprint(r.IntN(4)), answers[r.IntN(len(answers))], fmt.Sprintf("%.3f", 1e12+r.Float64()), fmt.Sprint(r.ExpFloat64()),
			when.Format(time.RFC3339), when.Format(time.TimeOnly), cities[city], fmt.Sprint("Shop ", shop), fmt.Sprintf("%c%d", "aA"[row%2], r.IntN(20)), fmt.Sprint(r.IntN(50)),
		}
		if gap := r.IntN(3 * len(cells)); gap < len(cells) && (strange || gap%2 == 0) {
			cells[gap] = ""
		} else if strange && gap == len(cells) {
			cells[0] = "-300"
		}
		y := x + float64(city%3+shop%2+int(when.Weekday())%2)
		fmt.Fprintf(&text, "%s,%t,%d,%g\n", strings.Join(cells, ","), y > 2, int(math.Abs(y))%3, 1e6*max(y-2, 0))
	}
	return text.String()
}

func TestONNXRuntimeAgreesOnEveryKindOfModel(t *testing.T) {
	needsONNXRuntime(t)
	const numbers, labels = "prediction,prediction_,_1,__2,when,clock,größe", "probabilities,city,shop,code"
	for name, options := range map[string]string{
		"ensemble":        "--target two --keep-case code",
		"regression":      "--target price",
		"plain":           "--target three --recipe plain --activation tanh --lr 0.02",
		"bins as inputs":  "--target three --recipe quick --embedding 0 --scale max --activation sigmoid --loss binary-cross-entropy",
		"one sigmoid":     "--target two --recipe quick --output sigmoid --loss squared-error --bin-gain 0",
		"only numbers":    "--target price --recipe plain --hidden none --scale none --ignore _1," + labels,
		"only categories": "--target two --recipe quick --ignore " + numbers,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.write("train.csv", awkwardTable(false))
			m.write("new.csv", awkwardTable(true))
			others := slices.DeleteFunc([]string{"two", "three", "price"}, func(target string) bool { return target == strings.Fields(options)[1] })
			m.run("coordinator --data train.csv --out run --epochs 10 --ignore %s %s", strings.Join(others, ","), options)
			m.agreesWithONNX(m.path("run/model.safetensors"), m.path("new.csv"), ",")
		})
	}
}

// The patterns of a thousand long labels are too many for one expression.
func TestONNXRuntimeAgreesOnALargeCategory(t *testing.T) {
	needsONNXRuntime(t)
	t.Parallel()
	m := newMachine(t)
	m.generate("t.csv", "office,y", 5000, func(x, _ float64, r *rand.Rand) string {
		office := r.IntN(1200)
		return fmt.Sprintf("Staff office %d of the Straßenverkehrsamt in Saint-Étienne,%t", office, x > float64(office%3-1))
	})
	m.run("coordinator --data t.csv --target y --categorical office --recipe quick --epochs 3 --out run")
	m.agreesWithONNX(m.path("run/model.safetensors"), m.path("t.csv"), ",")
}

func storedModel(t *testing.T, version int) string {
	path, err := filepath.Abs(fmt.Sprintf("../model/testdata/version-%d.safetensors", version))
	check(t, err)
	return path
}

func TestONNXRuntimeAgreesOnStoredModels(t *testing.T) {
	needsONNXRuntime(t)
	t.Parallel()
	m := newMachine(t)
	m.write("sample.csv", string(sample.CSV(500)))
	for _, version := range []int{1, 2} {
		m.agreesWithONNX(storedModel(t, version), m.path("sample.csv"), ",")
	}
}

func TestONNXRuntimeAgreesOnPublicTables(t *testing.T) {
	needsONNXRuntime(t)
	text, err := os.ReadFile(fixtures.Path(t, "tasks/tasks.json"))
	check(t, err)
	var tasks map[string]struct{ Target, Task, Separator string }
	check(t, json.Unmarshal(text, &tasks))
	for name, task := range tasks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, stem := newMachine(t), fixtures.Path(t, "tasks/"+name)
			m.run("coordinator --data %s-train.csv.gz --target %s --task %s --epochs 1 --refit=false --out run", stem, task.Target, task.Task)
			m.write("test.csv", damaged(t, stem+"-test.csv.gz", task.Separator))
			m.agreesWithONNX(m.path("run/model.safetensors"), m.path("test.csv"), task.Separator)
		})
	}
}

// damaged returns a table in which every fourth row has lost a cell, and every fourth has a number for one, which no category knows.
func damaged(t *testing.T, path, separator string) string {
	text, err := exec.Command("gzip", "-dc", path).Output()
	check(t, err)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	for i := 2; i < len(lines); i += 2 {
		cells := strings.Split(lines[i], separator)
		if cell := &cells[i/4%len(cells)]; i%4 == 0 {
			*cell = ""
		} else if _, err := time.Parse(time.DateOnly, *cell); err != nil {
			*cell = "77"
		}
		lines[i] = strings.Join(cells, separator)
	}
	return strings.Join(lines, "\n")
}

func TestExportRepeatsItselfAndSparesTheModel(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	original, err := os.ReadFile(storedModel(t, 2))
	check(t, err)
	m.write("model", string(original))
	const earlier = "\x08\x09\x12\x08lockstep" // how an export starts
	m.write("b.onnx", earlier)
	m.start("lockstep export --model model").exits(2).says("--onnx is needed")
	m.start("lockstep export --model model --onnx ./model").exits(2).says("would replace a model")
	m.start("lockstep export --model b.onnx --onnx b.onnx").exits(2).says("cannot be used as a model")
	m.start("lockstep export --model model --onnx nowhere/a.onnx").exits(2).says("cannot be written")
	if m.read("model") != string(original) || m.read("b.onnx") != earlier {
		t.Error("a refused export changed a file")
	}
	m.run("lockstep export --model model --onnx a.onnx").says("with 6 inputs")
	m.run("lockstep export --model model --onnx b.onnx")
	if files, _ := os.ReadDir(m.home); m.read("a.onnx") != m.read("b.onnx") || len(files) != 3 {
		t.Errorf("the exports differ, or left more than themselves: %v", files)
	}
}

func TestONNXHasTheLinearPathAndTheMissingWords(t *testing.T) {
	needsONNXRuntime(t)
	t.Parallel()
	m := newLearner(t)
	m.generate("t.csv", "a,kind,y", 600, func(x, _ float64, r *rand.Rand) string {
		a, kind := math.Exp(2*r.NormFloat64()), r.IntN(3)
		if r.IntN(10) == 0 {
			return fmt.Sprintf("-200,%s,%.4f", []string{"NA", "EU", "void"}[kind], 2+x)
		}
		return fmt.Sprintf("%.4f,%s,%.4f", a, []string{"NA", "EU", "void"}[kind], 2*a+x+float64(kind))
	})
	m.run(quickly + "--data t.csv --missing=-200,void --not-missing NA").says("linear path")
	m.write("t.csv", m.read("t.csv")+"0,0,1e9,EU,0\n0,0,-1e9,EU,0\n") // beyond the path's bounds
	m.agreesWithONNX(m.path("run/model.safetensors"), m.path("t.csv"), ",")
}
