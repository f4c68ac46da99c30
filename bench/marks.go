package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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
			return b.train("--config", filepath.Join("examples", t[0]+".yaml"), "--data", data)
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
		var own, peer, ratios []float64
		for range b.runs {
			var theirs struct{ Seconds float64 }
			seconds, err := d.ours()
			if err = errors.Join(err, decode(&theirs, d.theirs...)); err != nil {
				return err
			}
			own, peer, ratios = append(own, seconds), append(peer, theirs.Seconds), append(ratios, theirs.Seconds/seconds)
		}
		printRow(d.name, brief(median(own)), brief(median(peer)), brief(median(ratios)), fmt.Sprint(d.target))
		missed = errors.Join(missed, atLeast(d.name, median(ratios), d.target))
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
		append([]string{torch, filepath.Join("bench", "predict.py"), data, b.path("out")}, strings.Split(commas(s.widths), ",")...), 3,
	}, err
}
