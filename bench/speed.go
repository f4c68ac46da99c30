package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
	"gonum.org/v1/gonum/stat"
)

// A shape is a network and its batch, with the multiples of PyTorch's speed that are the targets.
type shape struct {
	name                 string
	widths               []int
	activation           string
	batch                int
	alone, cluster, bf16 float64 // 0 for none
}

var shapes = []shape{
	{"small", []int{110, 10, 10, 2}, "sigmoid", 256, 10, 15, 0},
	{"medium", []int{110, 256, 256, 256, 2}, "relu", 512, 1.4, 1.8, 1.6},
	{"wide", []int{784, 1024, 1024, 10}, "relu", 1024, 1.25, 1.1, 1.4},
}

const (
	speedRows    = 32768 // as many as the peer draws from
	speedSeconds = 4     // of each measurement
)

var torchPackages = []string{"pytorch=*=cpu_generic*", "libblas=*=*openblas", "pandas"}

// table has dense rows and random classes.
func (s shape) table() generatedTable {
	classes := s.widths[len(s.widths)-1]
	return generatedTable{numbers: s.widths[0], rule: func(_ []float64, _ int, r *rand.Rand) float64 { return float64(r.IntN(classes)) }}
}

func (s shape) options(data string) []string {
	return []string{
		"--data", data, "--target", "y", "--task", "classify", "--holdout", "0", "--recipe", "plain",
		"--hidden", commas(s.widths[1 : len(s.widths)-1]), "--activation", s.activation, "--batch", fmt.Sprint(s.batch),
	}
}

func (s shape) torchOptions() []string {
	return []string{"--layers", commas(s.widths), "--activation", s.activation, "--batch", fmt.Sprint(s.batch), "--seconds", fmt.Sprint(speedSeconds)}
}

func commas(widths []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(widths), "[]"), " ", ",")
}

func median(x []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(x)), nil)
}

func (b *bench) speed() (missed error) {
	torch, err := b.peer(b.torch, "torch_ddp.py", torchPackages...)
	if err != nil {
		return err
	}
	cores := fmt.Sprint(runtime.NumCPU())
	printHeader("Shape", "Set-up", "Rows a second", "PyTorch's", "Ratio", "Target")
	for _, s := range shapes {
		if err := s.table().write(b.path("dense.csv"), speedRows, rand.New(rand.NewPCG(1, 1))); err != nil {
			return err
		}
		ours := s.options(b.path("dense.csv"))
		theirs := slices.Concat(torch, s.torchOptions())
		for _, setup := range []struct {
			name   string
			ours   string
			theirs []string // the best of these counts
			target float64
		}{
			{"One process", "", []string{"--threads 1", "--threads " + cores}, s.alone},
			{cores + " workers", "--spawn --threads 1 --workers " + cores, []string{"--workers " + cores}, s.cluster},
			{"One process, bf16", "--precision bf16", []string{"--bf16 --threads 1", "--bf16 --threads " + cores}, s.bf16},
		} {
			if setup.target == 0 || strings.Contains(setup.ours, "bf16") && !cpu.X86.HasAVX512BF16 {
				continue
			}
			race := &race{bench: b, train: b.train, options: slices.Concat(ours, strings.Fields(setup.ours))}
			own, peer, ratio, err := race.against(func() (float64, error) { return bestRate(theirs, setup.theirs) })
			if err != nil {
				return err
			}
			printRow(s.name, setup.name, fmt.Sprintf("%.0f", own), fmt.Sprintf("%.0f", peer), brief(ratio), fmt.Sprint(setup.target))
			missed = errors.Join(missed, atLeast(s.name+", "+setup.name, ratio, setup.target))
		}
	}
	return missed
}

func bestRate(command, variants []string) (best float64, err error) {
	for _, variant := range variants {
		var result struct {
			Rate float64 `json:"rows_per_second"`
		}
		if err := decode(&result, slices.Concat(command, strings.Fields(variant))...); err != nil {
			return 0, err
		}
		best = max(best, result.Rate)
	}
	return best, nil
}

// A race times one set of options from outside, as the difference between a long run and a short one.
type race struct {
	*bench
	train   func(options ...string) (seconds float64, err error)
	options []string
	epochs  int // by which the long run is longer
	whole   int // unless 0, those are a multiple of this
}

// against takes turns with a peer, and returns the medians of both rates and of their ratio.
func (r *race) against(peer func() (float64, error)) (own, theirs, ratio float64, err error) {
	var owns, peers, ratios []float64
	for range r.runs {
		own, err := r.rowsPerSecond()
		theirs, failed := peer()
		if err = errors.Join(err, failed); err != nil {
			return 0, 0, 0, err
		}
		owns, peers, ratios = append(owns, own), append(peers, theirs), append(ratios, own/theirs)
	}
	return median(owns), median(peers), median(ratios), nil
}

func (r *race) rowsPerSecond() (float64, error) {
	short, err := r.train(append(r.options, "--epochs", "1")...)
	if err != nil {
		return 0, err
	}
	if r.epochs == 0 {
		m, err := r.metrics()
		if err != nil {
			return 0, err
		}
		whole := max(r.whole, 1)
		r.epochs = whole * int(math.Ceil(speedSeconds/m.Seconds/float64(whole)))
	}
	long, err := r.train(append(r.options, "--epochs", fmt.Sprint(1+r.epochs))...)
	return float64(r.epochs*speedRows) / (long - short), err
}
