//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// started trains "old" on a table whose rule then drifts in new.csv, which also has another column and a new label.
func started(t *testing.T, options string) machine {
	t.Parallel()
	m := newLearner(t)
	m.generate("old.csv", "kind,y", 600, func(x, _ float64, r *rand.Rand) string {
		return fmt.Sprintf("%c,%t", "ab"[r.IntN(2)], r.Float64() < sigmoid(3*x))
	})
	m.generate("new.csv", "y,extra,KIND", 700, func(x, z float64, r *rand.Rand) string {
		return fmt.Sprintf("%t,%d,%c", r.Float64() < sigmoid(3*x+3*z), r.IntN(9), "abc"[r.IntN(3)])
	})
	m.run("coordinator --data old.csv --out old --threads 1 %s", override("--target y", options))
	return m
}

const continuing = "coordinator --data new.csv --init old/model.safetensors --threads 1 "

func (m machine) logLoss(dir string) float64 {
	return decode[scores](m.t, m.run("lockstep eval --json --model %s/model.safetensors new.csv", dir).stdout.String()).LogLoss
}

func TestAnEnsembleContinuesToTheSameBytesAnywhere(t *testing.T) {
	m := started(t, "--hidden 8 --members 3 --epochs 15")
	const options = continuing + "--epochs 20 --lr 0.01 --checkpoint-every 1ms "
	m.run(options + "--out run").says("where the starting model had").says(`left out: "extra"`).says("does not know")
	if before, after := m.logLoss("old"), m.logLoss("run"); after > 0.8*before {
		t.Errorf("the log loss went from %.3f to %.3f", before, after)
	}
	columns := func(dir string) string {
		_, listing, _ := strings.Cut(m.run("lockstep inspect %s/model.safetensors", dir).stdout.String(), "\n\n")
		return listing
	}
	if columns("run") != columns("old") || !strings.Contains(columns("run"), "center") {
		t.Errorf("the preprocessing is now:\n%s", columns("run"))
	}

	text := m.reports("run", "continued from a trained model.", "KIND category 2 values", "It has a value that the starting model does not know",
		"extra left out The starting model has no input", "--init old/model.safetensors", "starting model is "+m.model("old"))
	if strings.Contains(text, "that it never saw") {
		t.Error("the report vouches for rows that the starting model may have seen")
	}

	want := m.model("run")
	m.run(options + "--out cluster --workers 2 --spawn --target Y --hidden 8 --task classify")
	checkpoints, _ := filepath.Glob(m.path("run/checkpoints/step-*"))
	check(t, os.Remove(checkpoints[len(checkpoints)-1]))
	check(t, os.Remove(m.path("run/metrics.json")))
	m.write("moved", m.read("old/model.safetensors"))
	m.run("%s", override(options, "--out run --init moved")).says("Resuming")
	if m.model("cluster") != want || m.model("run") != want {
		t.Error("a cluster or a resume gave another model")
	}
	m.start("%s", override(options, "--out run --init cluster/model.safetensors")).exits(2).says(fmt.Sprintf("--init was %q and is now %q", m.model("old"), want))
}

func TestContinuingKeepsAModelThatItCannotBetter(t *testing.T) {
	m := started(t, "--recipe plain --hidden none --lr 0.1 --target x") // a regression, since classes could still gain by calibration
	ruinous := override(continuing, "--data old.csv --optimizer sgd --lr 100 --epochs 1 --out run")
	m.run("%s", ruinous).says("so that model is kept")
	check(t, os.Remove(m.path("run/metrics.json")))
	m.run("%s", ruinous).says("Resuming").says("so that model is kept")
	if m.model("run") != m.model("old") {
		t.Error("the model changed")
	}
	m.reports("run", "kept it unchanged")
}

func TestAPlainModelContinuesWithoutValidation(t *testing.T) {
	m := started(t, "--recipe plain --hidden none --lr 0.1")
	m.run(continuing + "--recipe plain --lr 0.1 --out plain")
	if before, after := m.logLoss("old"), m.logLoss("plain"); after > 0.8*before {
		t.Errorf("the log loss went from %.3f to %.3f", before, after)
	}
}

func TestContinuingRefusesWhatContradictsTheModel(t *testing.T) {
	m := started(t, "--recipe quick --hidden 8 --epochs 1 --positive true")
	m.write("short.csv", "x,kind,y\n1,a,true\n")
	m.write("third.csv", "x,z,kind,y\n1,2,a,true\n2,3,b,perhaps\n")
	for _, option := range []string{
		"--target z", "--task regress", "--positive false", "--hidden 9", "--members 2", "--activation tanh", "--output sigmoid", "--embedding 0",
		"--bin-gain 2", "--input-scale=false", "--scale none", "--init-scale 2", "--loss binary-cross-entropy", "--ignore x", "--group kind",
		"--weight z", "--categorical x", "--numeric kind", "--keep-case kind", "--numeric-only", "--init new.csv", "--init nowhere", "--out old --overwrite",
	} {
		flag, _, _ := strings.Cut(strings.Fields(option)[0], "=")
		m.start("%s", override(continuing, option)).exits(2).says("coordinator: " + flag)
	}
	m.start("%s", override(continuing, "--data short.csv")).exits(2).says(`short.csv has no column "z"`)
	m.start("%s", override(continuing, "--data third.csv")).exits(2).says(`line 3: column "y" is "perhaps", which is not one of the model's classes`)
	if m.has("runs") || !m.has("old/model.safetensors") {
		t.Error("a refused run changed files")
	}
}
