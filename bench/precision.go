package main

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// precision trains the default recipe in both precisions.
func (b *bench) precision() error {
	tasks, err := readTasks(b.publicTasks())
	if err != nil {
		return err
	}
	printHeader("Table", "Error in bf16 over fp32's")
	var ratios []float64
	for _, name := range slices.Sorted(maps.Keys(tasks)) {
		prefix := filepath.Join(b.publicTasks(), name)
		full, err := b.try(prefix, tasks[name])
		half, failed := b.try(prefix, tasks[name], "--precision", "bf16")
		if err = errors.Join(err, failed); err != nil {
			return err
		}
		ratios = append(ratios, half.Error/full.Error)
		printRow(name, fmt.Sprintf("%.3f", half.Error/full.Error))
	}
	printRow("All", fmt.Sprintf("%.3f", stat.GeometricMean(ratios, nil)))
	return atMost("the error in bf16 over fp32's", stat.GeometricMean(ratios, nil), 1.02)
}
