package main

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/lockstep-train/lockstep/internal/training/score"
)

// A task is an entry of tasks.json, which lies beside NAME-train.csv.gz and NAME-test.csv.gz.
type task struct {
	Target    string `json:"target"`
	Task      string `json:"task"`
	Separator string `json:"separator"`

	name, prefix string // the prefix is the path of its files, up to the name
}

func (b *bench) publicTasks() string { return filepath.Join(b.fixtures, "data", "tasks") }

// readTasks returns the tasks of each folder in turn, in order of name.
func readTasks(folders ...string) (tasks []task, err error) {
	for _, folder := range folders {
		var named map[string]task
		if err := readJSON(filepath.Join(folder, "tasks.json"), &named); err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(named)) {
			t := named[name]
			t.name, t.prefix = name, filepath.Join(folder, name)
			tasks = append(tasks, t)
		}
	}
	return tasks, nil
}

func (t task) options(seed int) []string {
	return []string{"--data", t.prefix + "-train.csv.gz", "--target", t.Target, "--task", t.Task, "--seed", fmt.Sprint(seed)}
}

// A trial's error is 1 - AUC for two classes, the error rate for more, and RMSE for regression.
type trial struct{ Error, Seconds float64 }

// trials holds one way of training's, by task.
type trials struct{ errors, seconds []float64 }

func (t *trials) add(x trial) {
	t.errors, t.seconds = append(t.errors, x.Error), append(t.seconds, x.Seconds)
}

func (t *trials) over(peer *trials) []float64 {
	return floats.DivTo(make([]float64, len(t.errors)), t.errors, peer.errors)
}

type comparison struct{ tabular, quick, trees, network trials }

func (b *bench) quality() error {
	c, err := b.compare(b.publicTasks())
	if err != nil {
		return err
	}
	return errors.Join(
		atMost("the error over LightGBM's", stat.GeometricMean(c.tabular.over(&c.trees), nil), 0.95),
		atMost("the error over scikit-learn's", stat.GeometricMean(c.tabular.over(&c.network), nil), 0.75),
		atMost("the worst task's error over LightGBM's", floats.Max(c.tabular.over(&c.trees)), 1.15),
		atMost("the time in seconds", floats.Sum(c.tabular.seconds), 120),
		atMost("the quick recipe's error over scikit-learn's", stat.GeometricMean(c.quick.over(&c.network), nil), 1),
		atMost("the quick recipe's time over scikit-learn's", floats.Sum(c.quick.seconds)/floats.Sum(c.network.seconds), 0.2),
	)
}

// compare runs the peers and both recipes on a folder of tasks, and prints the table.
func (b *bench) compare(folder string) (c comparison, err error) {
	tasks, err := readTasks(folder)
	var baselines []string
	if err == nil {
		baselines, err = b.peer(b.python, "baselines.py", "scikit-learn", "lightgbm", "pandas")
	}
	var peers map[string]map[string]trial
	if err == nil {
		err = decode(&peers, append(baselines, folder)...)
	}
	if err != nil {
		return c, err
	}

	printHeader("Table", "`tabular`", "Over LightGBM", "Over scikit-learn", "Seconds", "`quick` over scikit-learn", "Seconds", "LightGBM's seconds", "scikit-learn's seconds")
	// row prints one task, or the geometric means and totals of several.
	row := func(name, own string, from, to int) {
		ratio := func(ours, peer *trials) string {
			return fmt.Sprintf("%.3f", stat.GeometricMean(ours.over(peer)[from:to], nil))
		}
		seconds := func(t *trials) string { return fmt.Sprintf("%.1f", floats.Sum(t.seconds[from:to])) }
		printRow(name, own, ratio(&c.tabular, &c.trees), ratio(&c.tabular, &c.network), seconds(&c.tabular),
			ratio(&c.quick, &c.network), seconds(&c.quick), seconds(&c.trees), seconds(&c.network))
	}
	for i, t := range tasks {
		trees := peers[t.name]["lightgbm_default"]
		if stopped := peers[t.name]["lightgbm_stopped"]; stopped.Error < trees.Error {
			trees = stopped
		}
		c.trees.add(trees)
		c.network.add(peers[t.name]["sklearn_mlp"])
		for recipe, results := range map[string]*trials{"tabular": &c.tabular, "quick": &c.quick} {
			mean, err := b.try(t, "--recipe", recipe)
			if err != nil {
				return c, err
			}
			results.add(mean)
		}
		row(t.name, fmt.Sprintf("%.5g", c.tabular.errors[i]), i, i+1)
	}
	row("All", "", 0, len(tasks))
	return c, nil
}

// try returns the means over seeds. The time runs from starting the coordinator to its exit.
func (b *bench) try(t task, options ...string) (mean trial, err error) {
	for seed := range b.runs {
		m, err := b.train(slices.Concat(t.options(seed), options, []string{"--holdout", "0"})...)
		if err = errors.Join(err, b.addTrial(&mean, b.runs, m.elapsed, t.prefix+"-test.csv.gz")); err != nil {
			return mean, err
		}
	}
	return mean, nil
}

// addTrial scores the last run on a file, as one of the runs of a mean.
func (b *bench) addTrial(mean *trial, runs int, seconds float64, test string) error {
	var s score.Scores
	if err := decode(&s, b.path("lockstep"), "eval", "--json", "--model", b.model(), test); err != nil {
		return err
	}
	mean.Error, mean.Seconds = mean.Error+errorOf(s)/float64(runs), mean.Seconds+seconds/float64(runs)
	return nil
}

func errorOf(s score.Scores) float64 {
	switch {
	case s.Regression != nil:
		return s.RMSE
	case len(s.Classes) == 2:
		return 1 - *s.AUC
	}
	return 1 - s.Accuracy
}

// precision trains the default recipe in both precisions.
func (b *bench) precision() error {
	tasks, err := readTasks(b.publicTasks())
	if err != nil {
		return err
	}
	printHeader("Table", "Error in bf16 over fp32's")
	var ratios []float64
	for _, t := range tasks {
		full, err := b.try(t)
		half, failed := b.try(t, "--precision", "bf16")
		if err = errors.Join(err, failed); err != nil {
			return err
		}
		ratios = append(ratios, half.Error/full.Error)
		printRow(t.name, fmt.Sprintf("%.3f", half.Error/full.Error))
	}
	printRow("All", fmt.Sprintf("%.3f", stat.GeometricMean(ratios, nil)))
	return atMost("the error in bf16 over fp32's", stat.GeometricMean(ratios, nil), 1.02)
}

// ablations each take one part out of the tabular recipe.
var ablations = []string{
	"--bins 0", "--thresholds 0", "--embedding 0", "--input-scale=false", "--scale standard --missing-flags=false",
	"--dropout 0 --weight-decay 0", "--average=false", "--members 1", "--refit=false", "--validation 0",
}

// parts prints the error without each part, over the whole recipe's. It scores
// the training files' held-out rows, so that the test files choose nothing.
func (b *bench) parts() error {
	if err := b.writeGenerated(); err != nil {
		return err
	}
	tasks, err := readTasks(b.publicTasks(), b.scratch)
	if err != nil {
		return err
	}
	whole, err := b.heldOutErrors(tasks, "")
	if err != nil {
		return err
	}
	printHeader("Option", "Error", "At worst", "At best")
	for _, ablation := range ablations {
		ratios, err := b.heldOutErrors(tasks, ablation)
		if err != nil {
			return err
		}
		floats.Div(ratios, whole)
		at := func(i int) string { return fmt.Sprintf("%.2f, %s", ratios[i], tasks[i].name) }
		printRow("`"+ablation+"`", fmt.Sprintf("%.3f", stat.GeometricMean(ratios, nil)), at(floats.MaxIdx(ratios)), at(floats.MinIdx(ratios)))
	}
	return nil
}

func (b *bench) heldOutErrors(tasks []task, options string) ([]float64, error) {
	means := make([]float64, len(tasks))
	for i, t := range tasks {
		for seed := range b.runs {
			m, err := b.train(slices.Concat(t.options(seed), strings.Fields(options), []string{"--holdout", "0.4"})...)
			if err != nil {
				return nil, err
			}
			means[i] += errorOf(m.Holdout) / float64(b.runs)
		}
	}
	return means, nil
}
