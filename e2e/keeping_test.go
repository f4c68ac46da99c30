//go:build unix

package e2e

import (
	"encoding/binary"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/sample"
)

// contents returns every file under a directory.
func (m machine) contents(dir string) map[string]string {
	files := map[string]string{}
	check(m.t, fs.WalkDir(os.DirFS(m.home), dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(path, "/.") {
			files[path] = m.read(path)
		}
		return err
	}))
	return files
}

// under returns a machine that runs each command as the "$@" of a shell script.
func (m machine) under(script string) machine {
	m.wrapper = []string{"sh", "-c", script, "sh"}
	return m
}

const churn = " --target " + sample.Target + " " + tiny

func TestARunWritesOverNoFileThatItDidNotWrite(t *testing.T) {
	t.Parallel()
	m, rows := newMachine(t).with(oneThread), string(sample.CSV(100))
	check(t, os.MkdirAll(m.path("d/checkpoints"), 0o777))
	m.write("t.csv", rows)
	m.write("d/holdout.csv", rows)
	for _, data := range []string{"d/*.csv", "d", "d/checkpoints/../holdout.csv"} {
		m.start("coordinator --data %s --out d --overwrite %s", data, churn).exits(2).says("holdout.csv, which it reads")
	}
	m.under(`"$@" < d/holdout.csv`).start("coordinator --data - --out d --overwrite" + churn).exits(2).says("standard input, which it reads")
	check(t, os.Remove(m.path("d/holdout.csv")))
	for _, options := range []string{"--data d --out d", "--data d/*.csv --out d", "--data t.csv --test-data d --out d/run", "--data ."} {
		m.start("coordinator %s %s", options, churn).exits(2).says("the run could not resume")
	}

	refuses := func(options string, names ...string) {
		for _, name := range names {
			m.write("d/"+name, rows)
			if m.start("coordinator --out d --overwrite %s", options).exits(2).says(name).says("of unknown origin"); m.read("d/"+name) != rows {
				t.Errorf("%s has changed", name)
			}
			check(t, os.Remove(m.path("d/"+name)))
		}
	}
	refuses(churn, "holdout.csv", "model.safetensors", "metrics.json", "progress.jsonl", "report.html", "run.json", "synthetic.csv")

	m.run("coordinator --data t.csv --out other" + churn)
	last, _ := filepath.Glob(m.path("other/checkpoints/*"))
	for _, name := range []string{"step-1.safetensors", "step-000000000000.safetensors", "step-000000000001.safetensors", filepath.Base(last[0])} {
		m.write("d/checkpoints/"+name, "another program's")
	}
	m.write("d/checkpoints/step-000000000002.safetensors", m.read("other/checkpoints/"+filepath.Base(last[0])))
	theirs := m.contents("d")
	m.run("coordinator --data t.csv --out d --seed 1 --holdout 0 --checkpoint-every 1ns" + churn)
	refuses("--data t.csv"+churn, "holdout.csv") // though a run is there, that one held nothing out
	m.run("coordinator --data t.csv --out d --overwrite" + churn)
	for name, text := range theirs {
		if m.read(name) != text {
			t.Errorf("%s has changed", name)
		}
	}
	if check(t, os.Remove(m.path("d/metrics.json"))); m.run("coordinator --data t.csv --out d"+churn).said("Resuming after step") != 1 || m.model("d") != m.model("other") {
		t.Error("the run did not find its own checkpoint among the others")
	}
}

func TestAnOldRunStaysUntilItsReplacementIsComplete(t *testing.T) {
	t.Parallel()
	m := newMachine(t).with(oneThread)
	m.run("coordinator --out run " + tiny)
	old := m.contents("run")
	const next = "coordinator --recipe plain --hidden 8 --epochs 200 --out "
	m.start(next + "run --overwrite --lr 1e30").exits(1).says("diverged")
	p := m.start(next + "run --overwrite")
	eventually(t, "the first step", func() bool { return m.has("run/.replacement/progress.jsonl") || p.exited() })
	if p.signal(syscall.SIGINT).exits(130); !maps.Equal(m.contents("run"), old) {
		t.Fatal("the old run has changed")
	}
	m.run(next + "run --overwrite")
	if m.run(next + "alone"); m.model("run") != m.model("alone") || m.has("run/.replacement") {
		t.Error("the replacement is incomplete, or has another model")
	}
	for name := range old {
		if strings.Contains(name, "checkpoints") && m.contents("run")[name] == old[name] {
			t.Errorf("%s is left over", name)
		}
	}
}

func TestNoCommandWritesToItsInput(t *testing.T) {
	t.Parallel()
	m := newMachine(t).with(oneThread)
	m.run("coordinator --out run " + tiny)
	check(t, os.Symlink("run/synthetic.csv", m.path("link.csv")))
	before := m.contents("run")
	const model = " --model run/model.safetensors "
	for _, command := range []string{"lockstep predict" + model + "link.csv", "lockstep predict" + model + "-", "lockstep eval" + model + "run/s*.csv", "lockstep inspect link.csv", "coordinator --data link.csv" + churn} {
		m.under(`"$@" < link.csv >> run/synthetic.csv`).start("%s", command).exits(2).says("which is an input")
	}
	m.under(`"$@" >> run/model.safetensors`).start("lockstep predict" + model + "link.csv").exits(2).says("which is an input")
	if !maps.Equal(m.contents("run"), before) {
		t.Error("an input has changed")
	}
}

func tensors(file string) string { return file[8+binary.LittleEndian.Uint64([]byte(file[:8])):] }

// testdata/run-2 has two unfinished runs with checkpoints of version 2, and what that release made of each in the end. It never changes.
// Today the one target would be a count and the other would get a linear path, and both would be split otherwise.
func TestRunsOfVersion2KeepTheirSplitAndPreprocessing(t *testing.T) {
	t.Parallel()
	m := newMachine(t).with(oneThread)
	check(t, os.CopyFS(m.home, os.DirFS("testdata/run-2")))
	for _, target := range []string{"visits", "price"} {
		command := "coordinator --data table.csv --target " + target + " --ignore note --hidden 4 --members 2 --bins 3 --embedding 1 --lr 0.0003"
		run := "runs/" + target + "-stored"
		if target == "price" {
			command, run = command+" --out price", target
		} else {
			check(t, os.CopyFS(m.path(run), os.DirFS(m.path(target))))
		}
		for range 2 { // the second time, from a checkpoint of today's version
			m.run("%s", command).says("Resuming after step")
			if tensors(m.read(run+"/model.safetensors")) != tensors(m.read(target+"-model.safetensors")) || m.read(run+"/holdout.csv") != m.read(target+"-holdout.csv") {
				t.Errorf("%s: the model or the held-out rows differ from that release's", target)
			}
			check(t, os.Remove(m.path(run+"/metrics.json")))
		}
		if m.run("%s", strings.Replace(command, " --out price", "", 1)+" --out fresh-"+target); m.read("fresh-"+target+"/holdout.csv") == m.read(target+"-holdout.csv") {
			t.Errorf("%s: a new run is the same, so this tests no migration", target)
		}

		predicted := lines(m.run("lockstep predict --model %s-model.safetensors table.csv", target).stdout.String())
		for _, line := range lines(m.read(target + "-holdout.csv"))[1:] {
			if cells := strings.SplitN(line, ",", 3); predicted[decode[int](t, cells[0])] != cells[2] {
				t.Fatalf("%s: the stored model now predicts %s for %s", target, predicted[decode[int](t, cells[0])], line)
			}
		}
	}
}
