package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/option"
)

// sizes are tables and options far from those of the other benchmarks.
var sizes = []struct {
	name                   string
	rows, numbers, classes int
	options                string
	outside                float64 // the target for seconds outside training, or 0
}{
	{"1,000 rows", 1000, 20, 2, "", 0.1},
	{"10 million rows, `quick`", 10_000_000, 8, 2, "--recipe quick --epochs 1", 0},
	{"1,000 classes, 20,000 rows", 20_000, 20, 1000, "", 0},
	{"5,000 columns, 4,000 rows", 4000, 5000, 2, "", 0},
	{"Widths 37, 300", 200_000, 53, 3, "--recipe plain --epochs 3 --hidden 37,300", 0},
	{"Batch 32", 200_000, 53, 3, "--recipe plain --epochs 3 --batch 32", 0},
	{"Batch 256", 200_000, 53, 3, "--recipe plain --epochs 3 --batch 256", 0},
	{"Full batch", 200_000, 53, 3, "--recipe plain --epochs 3 --batch full", 0},
}

// interfaces times every command on each size. It has no peer: it is there to show a cost that grows out of proportion.
func (b *bench) interfaces() (missed error) {
	printHeader("Table", "Training", "Outside training", "Resume", "`inspect`", "`predict`", "`eval`")
	data := b.path("table.csv")
	for _, s := range sizes {
		table := generatedTable{numbers: s.numbers, values: 12, rule: func(x []float64, _ int, r *rand.Rand) float64 {
			return math.Floor(float64(s.classes) * math.Erfc(x[0]+0.3*r.NormFloat64()) / 2.001)
		}}
		if err := table.write(data, s.rows, rand.New(rand.NewPCG(1, 1))); err != nil {
			return err
		}
		options := append(strings.Fields(s.options), "--data", data, "--target", "y", "--task", "classify")
		seconds, err := b.medians(func() ([]float64, error) { return b.everyCommand(data, options) })
		if err != nil {
			return err
		}
		cells := []string{s.name}
		for _, x := range seconds {
			cells = append(cells, brief(x))
		}
		if printRow(cells...); s.outside > 0 {
			missed = errors.Join(missed, atMost(fmt.Sprint(s.name, ", seconds outside training"), seconds[1], s.outside))
		}
	}
	return missed
}

// everyCommand returns the seconds of each column of the table above.
func (b *bench) everyCommand(data string, options []string) ([]float64, error) {
	first, err := b.train(options...)
	// Without its model, a run resumes from its last checkpoint.
	if err = errors.Join(err, os.Remove(b.model())); err != nil {
		return nil, err
	}
	resumed, err := b.coordinate(nil, options...)
	seconds := []float64{first.Seconds, first.elapsed - first.Seconds, resumed.elapsed}
	for _, words := range [][]string{{"inspect", data}, {"predict", "--model", b.model(), data}, {"eval", "--model", b.model(), data}} {
		took, failed := b.lockstep(words...)
		seconds, err = append(seconds, took), errors.Join(err, failed)
	}
	return seconds, err
}

// A timedJob times Lockstep and a peer at the same job.
type timedJob struct {
	name   string
	ours   func() (seconds float64, err error)
	theirs []string // prints its own seconds, which leave out Python's start
	target float64
}

// marks compares whole commands with what users would otherwise write in Python.
func (b *bench) marks() (missed error) {
	tutorials, err := b.peer(b.python, "tutorials.py", "pandas")
	if err != nil {
		return err
	}
	torch, err := python(b.torch, torchPackages...)
	if err != nil {
		return err
	}
	var jobs []timedJob
	for _, t := range [][2]string{{"attrition", "HR_comma_sep.csv.gz"}, {"rain", "weatherAUS.csv.gz"}} {
		data := filepath.Join(b.fixtures, "data", "raw", t[1])
		jobs = append(jobs, timedJob{"The " + t[0] + " tutorial", func() (float64, error) {
			m, err := b.train("--config", filepath.Join("examples", t[0]+".yaml"), "--data", data)
			return m.elapsed, err
		}, slices.Concat(tutorials, []string{t[0], data}), 5})
	}
	for _, s := range shapes {
		d, err := b.predicting(s, torch)
		if err != nil {
			return err
		}
		jobs = append(jobs, d)
	}

	printHeader("Job", "Seconds", "The peer's", "Ratio", "Target")
	for _, d := range jobs {
		figures, err := b.medians(func() ([]float64, error) {
			var theirs struct{ Seconds float64 }
			seconds, err := d.ours()
			err = errors.Join(err, decode(&theirs, d.theirs...))
			return []float64{seconds, theirs.Seconds, theirs.Seconds / seconds}, err
		})
		if err != nil {
			return err
		}
		printRow(d.name, brief(figures[0]), brief(figures[1]), brief(figures[2]), fmt.Sprint(d.target))
		missed = errors.Join(missed, atLeast(d.name, figures[2], d.target))
	}
	return missed
}

// predicting trains a network of a shape, for a timedJob from CSV to CSV.
func (b *bench) predicting(s shape, torch string) (timedJob, error) {
	const cells = 30_000_000
	few, data, model, rows := b.path("few.csv"), b.path(s.name+".csv"), b.path(s.name+".safetensors"), cells/s.widths[0]
	r := rand.New(rand.NewPCG(1, 1))
	err := errors.Join(s.table().write(few, 1000, r), s.table().write(data, rows, r))
	if err == nil {
		_, err = b.train(append(s.options(few), "--epochs", "1")...)
	}
	if err == nil {
		err = os.Rename(b.model(), model)
	}
	return timedJob{
		fmt.Sprintf("`predict`, %s, %d rows", s.name, rows), func() (float64, error) { return b.lockstep("predict", "--model", model, data) },
		append([]string{torch, filepath.Join("bench", "predict.py"), data, b.path("out")}, strings.Split(option.Spell(s.widths), ",")...), 3,
	}, err
}
