package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/score"
)

// A bench knows where the commands, the peers and the data are.
type bench struct {
	fixtures, python, torch string
	runs                    int
	only                    string // the text that the name of a comparison of scaling must have
	scratch                 string // holds the built commands, tables and run directories
}

func (b *bench) open() (err error) {
	if b.fixtures == "" {
		return inputerr.Errorf("--fixtures is needed; docs/development.md says what it holds")
	}
	if b.scratch, err = os.MkdirTemp("", "lockstep-bench"); err != nil {
		return err
	}
	_, err = run(nil, "go", "build", "-o", b.scratch+string(filepath.Separator), "./cmd/...")
	return err
}

func (b *bench) path(name string) string { return filepath.Join(b.scratch, name) }

// run times a command from outside, and gives its standard output to out unless that is nil.
func run(out io.Writer, words ...string) (seconds float64, err error) {
	return runLogged(out, new(bytes.Buffer), words...)
}

func runLogged(out io.Writer, log *bytes.Buffer, words ...string) (seconds float64, err error) {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr = out, log
	// These variables would pin OpenBLAS to slower kernels, or change Lockstep's options.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OPENBLAS_") || strings.HasPrefix(v, "LOCKSTEP_") })
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("%v: %w\n%s", words, err, log)
	}
	return time.Since(start).Seconds(), nil
}

// decode runs a command and reads each of the JSON values that it prints into result.
func decode(result any, words ...string) error {
	var out bytes.Buffer
	_, err := run(&out, words...)
	for d := json.NewDecoder(&out); err == nil && d.More(); {
		err = d.Decode(result)
	}
	return err
}

// metrics are a run's metrics.json, with what is seen of it from outside.
type metrics struct {
	Seconds    float64 `json:"train_seconds"`
	Holdout    score.Scores
	Steps      int
	Validation ensemble.Summary

	elapsed float64 // from the coordinator's start to its exit
	log     string
	model   [sha256.Size]byte
}

// coordinate runs the coordinator on the directory "run", through a launcher such as taskset unless that is nil.
func (b *bench) coordinate(launcher []string, options ...string) (m metrics, err error) {
	var log bytes.Buffer
	m.elapsed, err = runLogged(nil, &log, slices.Concat(launcher, []string{b.path("coordinator"), "--out", b.path("run")}, options)...)
	if err == nil {
		err = readJSON(b.path("run/metrics.json"), &m)
	}
	model, failed := os.ReadFile(b.model())
	m.log, m.model = log.String(), sha256.Sum256(model)
	return m, cmp.Or(err, failed)
}

func (b *bench) train(options ...string) (metrics, error) { return b.trainThrough(nil, options...) }

// trainThrough is coordinate from an empty directory.
func (b *bench) trainThrough(launcher []string, options ...string) (metrics, error) {
	if err := os.RemoveAll(b.path("run")); err != nil {
		return metrics{}, err
	}
	return b.coordinate(launcher, options...)
}

// medians repeats a measurement of some figures, and returns the median of each.
func (b *bench) medians(measure func() ([]float64, error)) (medians []float64, err error) {
	samples := map[int][]float64{}
	for range b.runs {
		figures, err := measure()
		if err != nil {
			return nil, err
		}
		for i, x := range figures {
			samples[i] = append(samples[i], x)
		}
	}
	for i := range len(samples) {
		slices.Sort(samples[i])
		medians = append(medians, stat.Quantile(0.5, stat.Empirical, samples[i], nil))
	}
	return medians, nil
}

// lockstep runs that command into the file "out".
func (b *bench) lockstep(words ...string) (seconds float64, err error) {
	out, err := os.Create(b.path("out"))
	if err != nil {
		return 0, err
	}
	seconds, err = run(out, append([]string{b.path("lockstep")}, words...)...)
	return seconds, errors.Join(err, out.Close())
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

func (b *bench) model() string { return b.path("run/model.safetensors") }

// peer returns the command of one of the peers' scripts, under the given Python or else one with these packages.
func (b *bench) peer(given, script string, packages ...string) (command []string, err error) {
	given, err = python(given, packages...)
	return []string{given, "-B", filepath.Join(b.fixtures, "peers", script)}, err
}

func python(given string, packages ...string) (path string, err error) {
	if given != "" {
		return given, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "lockstep", "peer-"+strings.Split(packages[0], "=")[0])
	path = filepath.Join(prefix, "bin", "python")
	if _, err = os.Stat(path); errors.Is(err, os.ErrNotExist) {
		_, err = run(os.Stderr, append([]string{"micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", "python=3.12"}, packages...)...)
	}
	return path, err
}
