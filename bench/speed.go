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

	"github.com/lockstep-train/lockstep/internal/option"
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
		"--hidden", option.Spell(s.widths[1 : len(s.widths)-1]), "--activation", s.activation, "--batch", fmt.Sprint(s.batch),
	}
}

func (s shape) torchOptions() []string {
	return []string{"--layers", option.Spell(s.widths), "--activation", s.activation, "--batch", fmt.Sprint(s.batch), "--seconds", fmt.Sprint(speedSeconds)}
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
			{cores + " workers", "--exchange coordinator --spawn --threads 1 --workers " + cores, []string{"--workers " + cores}, s.cluster},
			{"One process, bf16", "--precision bf16", []string{"--bf16 --threads 1", "--bf16 --threads " + cores}, s.bf16},
		} {
			if setup.target == 0 || strings.Contains(setup.ours, "bf16") && !cpu.X86.HasAVX512BF16 {
				continue
			}
			rates, err := b.compareRates(b.train, slices.Concat(ours, strings.Fields(setup.ours)), 1, func() (float64, error) { return bestRate(theirs, setup.theirs) })
			if err != nil {
				return err
			}
			own, peer, ratio := rates[0], rates[1], rates[2]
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

// compareRates takes turns with a peer, and returns the medians of our rows a second, of the peer's, and of their ratio.
// It times train from outside, as the difference between a short run and one that is longer by a multiple of some epochs.
func (b *bench) compareRates(train func(...string) (metrics, error), options []string, multiple int, peer func() (float64, error)) ([]float64, error) {
	epochs := 0
	return b.medians(func() ([]float64, error) {
		short, err := train(append(options, "--epochs", "1")...)
		if err != nil {
			return nil, err
		}
		if epochs == 0 {
			epochs = multiple * int(math.Ceil(speedSeconds/short.Seconds/float64(multiple)))
		}
		long, err := train(append(options, "--epochs", fmt.Sprint(1+epochs))...)
		own := float64(epochs*speedRows) / (long.elapsed - short.elapsed)
		theirs, failed := peer()
		return []float64{own, theirs, own / theirs}, errors.Join(err, failed)
	})
}
