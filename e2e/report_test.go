//go:build unix

package e2e

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// Names that would run, fetch or break something if they were taken for markup or left unquoted in a shell.
const (
	hostileTarget = `</title><img/src=/fetched>'$HOME`
	hostileColumn = `<script>parent.ran=1</script>`
	hostileClass  = `</svg><img/src=x/onerror=parent.ran=1>`
)

// writeHostile writes a table whose class follows its hostileColumn, beside a column of each other kind.
func (m machine) writeHostile(name string) {
	lines := [][]string{{"id", "when", hostileColumn, strings.Repeat("長い名前", 60), "same", "secret", "colour", hostileTarget}}
	classes, r := []string{hostileClass, "فئة طويلة جدا", strings.Repeat("long", 50)}, rand.New(rand.NewPCG(1, 1))
	for row := range 300 {
		class := r.IntN(3)
		lines = append(lines, []string{
			fmt.Sprint(row), fmt.Sprintf("2021-%02d-11", 1+r.IntN(12)), fmt.Sprint(float64(class) + r.NormFloat64()/3), fmt.Sprint(r.Float64()),
			"1", "x", []string{"red", "Red", "<b>"}[r.IntN(3)], classes[class],
		})
	}
	var text strings.Builder
	check(m.t, csv.NewWriter(&text).WriteAll(lines))
	m.write(name, text.String())
}

var markup = regexp.MustCompile(`(?s)<style>.*</style>|(<[^>]*>|\s)+`)

// reports checks the text of a run's report, in which each run of tags and spaces is one space.
func (m machine) reports(dir string, sentences ...string) (text string) {
	m.t.Helper()
	text = html.UnescapeString(markup.ReplaceAllString(m.read(dir+"/report.html"), " "))
	for _, sentence := range sentences {
		if !strings.Contains(text, sentence) {
			m.t.Errorf("the report in %s lacks %q:\n%s", dir, sentence, text)
		}
	}
	return text
}

func TestReportExplainsARunAndItsCommandReproducesIt(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.writeHostile("it's.csv")
	m.write("c.yaml", "recipe: quick\nhidden: none\nbatch: full\ninput-scale: false\nlr: 0.1\n")
	train := func() *process {
		return m.with("LOCKSTEP_SEED=7", "LOCKSTEP_TOKEN=a-token-that-must-stay-out-of-it").
			run("coordinator --data it's.csv --target %s --ignore secret --separator comma --config c.yaml --out run --dashboard off", hostileTarget)
	}
	if out := train().stdout.String(); !strings.HasSuffix(out, "Report: run/report.html\n") {
		t.Errorf("the closing lines are:\n%s", out)
	}
	text := m.reports("run", "Predicting "+hostileTarget, "On 60 held-out rows that it never saw", "It leans most on "+hostileColumn,
		"Confusion matrix", "ROC curve", "Precision and recall", "Calibration", "Threshold", "measured on all 60 held-out rows",
		"id left out It looks like an identifier", "when date It is a date or time", "same left out It is constant", "secret left out --ignore names it",
		`colour category 2 values (“<b>”, “red”), each an input of its own. Spellings such as`,
		fmt.Sprintf("%x", sha256.Sum256([]byte(m.read("run/model.safetensors")))))
	if strings.Contains(text, "must-stay-out") {
		t.Error("the report has the token")
	}

	shell := exec.Command("sh", "-c", regexp.MustCompile(`(coordinator --data .*) The SHA-256`).FindStringSubmatch(text)[1]+" --out again --dashboard off")
	shell.Dir, shell.Env = m.home, m.with("PATH="+bin).env
	if out, err := shell.CombinedOutput(); err != nil || m.read("again/model.safetensors") != m.read("run/model.safetensors") {
		t.Errorf("%v gave another model: %v\n%s", shell.Args, err, out)
	}

	before := m.read("run/report.html")
	check(t, os.Remove(m.path("run/report.html")))
	if train().says("already finished"); m.read("run/report.html") != before {
		t.Error("a finished run got a different report")
	}
}

func TestReportSaysWhichRowsItScored(t *testing.T) {
	t.Parallel()
	m, r := newMachine(t), rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString("x,price,early,kind\n")
	for row := range 400 {
		x := r.Float64()
		fmt.Fprintf(&text, "%g,%g,%v,k%d\n", x, x+r.Float64(), row < 300 && x < 0.5, row%40)
	}
	m.write("t.csv", text.String())
	const regression = "--data t.csv --target price "
	for options, sentences := range map[string][]string{
		"--holdout 0": {"of the synthetic sample", "These rows are synthetic", "validation rows helped to make the model"},
		regression + "--holdout 0 --validation 0":    {"On 400 training rows, the model misses by", "flatters it", "Residuals"},
		regression + "--holdout 0 --test-data t.csv": {"On 400 test rows that it never saw", "measured on all 400 test rows"},
		regression + "--test-data t.csv":             {"On 80 held-out rows Model", "On 400 test rows Model"},
		"--data t.csv --target early --split last":   {"all of one class", "undefined", "Choosing a threshold"},
		"--data t.csv --target kind --ignore early":  {"matrix of 40 classes would be too large", "commonest mix-ups", "each of the 30 commonest classes"},
	} {
		m.run("coordinator %s --recipe quick --hidden 8 --epochs 2 --out run --overwrite --dashboard off", options)
		m.reports("run", sentences...)
	}
}
