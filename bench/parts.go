package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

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
	var names []string
	var tables [][]string
	for _, folder := range []string{b.publicTasks(), b.scratch} {
		tasks, err := readTasks(folder)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(tasks)) {
			names, tables = append(names, name), append(tables, tasks[name].options(filepath.Join(folder, name)))
		}
	}
	whole, err := b.heldOutErrors(tables, "")
	printHeader("Option", "Error", "At worst", "At best")
	for _, ablation := range ablations {
		var ratios []float64
		if err == nil {
			ratios, err = b.heldOutErrors(tables, ablation)
		}
		if err != nil {
			return err
		}
		floats.Div(ratios, whole)
		at := func(i int) string { return fmt.Sprintf("%.2f, %s", ratios[i], names[i]) }
		printRow("`"+ablation+"`", fmt.Sprintf("%.3f", stat.GeometricMean(ratios, nil)), at(floats.MaxIdx(ratios)), at(floats.MinIdx(ratios)))
	}
	return nil
}

func (b *bench) heldOutErrors(tables [][]string, options string) ([]float64, error) {
	means := make([]float64, len(tables))
	for i, table := range tables {
		for seed := range b.runs {
			var m metrics
			_, err := b.train(slices.Concat(table, strings.Fields(options), []string{"--holdout", "0.4", "--seed", fmt.Sprint(seed)})...)
			if err == nil {
				m, err = b.metrics()
			}
			if err != nil {
				return nil, err
			}
			means[i] += errorOf(m.Holdout) / float64(b.runs)
		}
	}
	return means, nil
}
