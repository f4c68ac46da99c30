package main

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"strings"
)

// A generatedTable is a table of normal numbers, and perhaps a category, with a rule for its target.
type generatedTable struct {
	name          string
	rows, numbers int
	values        int // of the category
	task          string
	rule          func(x []float64, value int, r *rand.Rand) float64
}

func is(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func coin(logit float64, r *rand.Rand) float64 { return is(r.Float64() < 1/(1+math.Exp(-logit))) }

var generatedTables = []generatedTable{
	{"noise-columns", 5000, 100, 0, "classify", func(x []float64, _ int, r *rand.Rand) float64 {
		return coin(2*x[0]-x[1]*x[1]+1.5*math.Abs(x[2]), r)
	}},
	{"sharp-thresholds", 10_000, 12, 0, "regress", func(x []float64, _ int, r *rand.Rand) float64 {
		return 3*is(x[0] > 0.4 && x[1] < 0.9) - 2*is(x[2] > -1 && x[2] < -0.2) + is(x[3] > 1.3) + 0.5*r.NormFloat64()
	}},
	{"interactions", 10_000, 12, 0, "classify", func(x []float64, _ int, r *rand.Rand) float64 {
		return coin(2*x[0]*x[1]+1.5*x[2]*x[3]*x[4]+2*math.Sin(x[5]+x[6]), r)
	}},
	{"one-percent-positive", 20_000, 10, 0, "classify", func(x []float64, _ int, r *rand.Rand) float64 {
		return coin(x[0]+is(x[1] > 0.8)+0.6*x[2]*x[3]-5.6, r)
	}},
	{"few-rows", 150, 8, 0, "classify", func(x []float64, _ int, r *rand.Rand) float64 {
		return coin(1.5*x[0]+x[1]-2*is(x[2] > 0.3), r)
	}},
	{"skewed-target", 10_000, 8, 0, "regress", func(x []float64, _ int, r *rand.Rand) float64 {
		return 1e8 * math.Exp(0.7*x[0]+0.5*is(x[1] > 0)-0.3*math.Abs(x[2])+0.4*r.NormFloat64())
	}},
	{"large-category", 20_000, 4, 500, "regress", func(x []float64, value int, r *rand.Rand) float64 {
		return math.Sin(float64(value*value)) + x[0]*math.Cos(float64(7*value)) + x[1] + r.NormFloat64()
	}},
}

const testRows = 30_000

func (b *bench) generated() error {
	err := b.writeGenerated()
	if err == nil {
		_, err = b.compare(b.scratch)
	}
	return err
}

// writeGenerated makes the scratch directory a folder of tasks.
func (b *bench) writeGenerated() error {
	tasks := map[string]task{}
	for i, p := range generatedTables {
		r := rand.New(rand.NewPCG(uint64(i), 0))
		if err := errors.Join(p.write(b.path(p.name+"-train.csv.gz"), p.rows, r), p.write(b.path(p.name+"-test.csv.gz"), testRows, r)); err != nil {
			return err
		}
		tasks[p.name] = task{Target: "y", Task: p.task, Separator: ","}
	}
	text, _ := json.Marshal(tasks) // strings cannot fail
	return os.WriteFile(b.path("tasks.json"), text, 0o666)
}

func (p generatedTable) write(path string, rows int, r *rand.Rand) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	var out io.WriteCloser = file
	if strings.HasSuffix(path, ".gz") {
		out = gzip.NewWriter(file)
	}
	w, x := bufio.NewWriter(out), make([]float64, p.numbers)
	write := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) } // Flush has the error
	for i := range x {
		write("x%d,", i)
	}
	if p.values > 0 {
		write("kind,")
	}
	write("y\n")
	for range rows {
		for i := range x {
			x[i] = r.NormFloat64()
			write("%.3f,", x[i])
		}
		value := int(float64(p.values) * r.Float64() * r.Float64()) // some are far commoner than others
		if p.values > 0 {
			write("k%d,", value)
		}
		write("%.6g\n", p.rule(x, value, r))
	}
	if err = w.Flush(); out != file {
		err = errors.Join(err, out.Close())
	}
	return errors.Join(err, file.Close())
}
