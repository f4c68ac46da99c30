package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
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
		var seconds [6][]float64
		for range b.runs {
			all, err := b.everyCommand(data, options)
			if err != nil {
				return err
			}
			for i := range seconds {
				seconds[i] = append(seconds[i], all[i])
			}
		}
		cells := []string{s.name}
		for _, x := range seconds {
			cells = append(cells, brief(median(x)))
		}
		if printRow(cells...); s.outside > 0 {
			missed = errors.Join(missed, atMost(fmt.Sprint(s.name, ", seconds outside training"), median(seconds[1]), s.outside))
		}
	}
	return missed
}

// everyCommand returns the seconds of each column of the table above.
func (b *bench) everyCommand(data string, options []string) (seconds [6]float64, err error) {
	whole, err := b.train(options...)
	m, failed := b.metrics()
	// Without its model, a run resumes from its last checkpoint.
	if err = errors.Join(err, failed, os.Remove(b.model())); err != nil {
		return seconds, err
	}
	var errs [4]error
	seconds[0], seconds[1] = m.Seconds, whole-m.Seconds
	seconds[2], errs[0] = b.resume(options...)
	seconds[3], errs[1] = b.lockstep("inspect", data)
	seconds[4], errs[2] = b.lockstep("predict", "--model", b.model(), data)
	seconds[5], errs[3] = b.lockstep("eval", "--model", b.model(), data)
	return seconds, errors.Join(errs[:]...)
}
