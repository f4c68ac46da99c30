package main

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/lockstep-train/lockstep/internal/training/score"
)

// A task is an entry of tasks.json, which lies beside NAME-train.csv.gz and NAME-test.csv.gz.
type task struct {
	Target    string `json:"target"`
	Task      string `json:"task"`
	Separator string `json:"separator"`
}

func (b *bench) publicTasks() string { return filepath.Join(b.fixtures, "data", "tasks") }

func readTasks(folder string) (tasks map[string]task, err error) {
	err = readJSON(filepath.Join(folder, "tasks.json"), &tasks)
	return tasks, err
}

// options takes the path of the task's files, up to its name.
func (t task) options(prefix string) []string {
	return []string{"--data", prefix + "-train.csv.gz", "--target", t.Target, "--task", t.Task}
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
	for i, name := range slices.Sorted(maps.Keys(tasks)) {
		trees := peers[name]["lightgbm_default"]
		if stopped := peers[name]["lightgbm_stopped"]; stopped.Error < trees.Error {
			trees = stopped
		}
		c.trees.add(trees)
		c.network.add(peers[name]["sklearn_mlp"])
		for recipe, results := range map[string]*trials{"tabular": &c.tabular, "quick": &c.quick} {
			t, err := b.try(filepath.Join(folder, name), tasks[name], "--recipe", recipe)
			if err != nil {
				return c, err
			}
			results.add(t)
		}
		row(name, fmt.Sprintf("%.5g", c.tabular.errors[i]), i, i+1)
	}
	row("All", "", 0, len(tasks))
	return c, nil
}

// try returns the means over seeds. The time runs from starting the coordinator to its exit.
func (b *bench) try(prefix string, t task, options ...string) (mean trial, err error) {
	for seed := range b.runs {
		seconds, err := b.train(slices.Concat(t.options(prefix), options, []string{"--holdout", "0", "--seed", fmt.Sprint(seed)})...)
		if err = errors.Join(err, b.addTrial(&mean, b.runs, seconds, prefix+"-test.csv.gz")); err != nil {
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
