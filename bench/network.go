package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
)

const syncEvery = 512

// network compares our speed with DDP's over capped links.
func (b *bench) network() error {
	return b.amongHosts(5, func() (missed error) {
		torch, err := b.peer(b.torch, "torch_ddp.py", torchPackages...)
		if err != nil {
			return err
		}
		printHeader("Shape", "Hosts", "Options", "Rows a second", "DDP's", "Ratio", "Target")
		for i, s := range shapes[1:] {
			if err := s.table().write(b.path("dense.csv"), speedRows, rand.New(rand.NewPCG(1, 1))); err != nil {
				return err
			}
			for _, c := range []struct {
				workers      int
				ours, theirs string
				targets      [2]float64 // by shape
			}{
				{2, "--exchange peers", "", [2]float64{1.4, 1.2}},
				{4, "--exchange peers", "", [2]float64{1.4, 1.2}},
				{2, fmt.Sprint("--sync-every ", syncEvery), "--bf16-wire", [2]float64{3, 2}},
			} {
				multiple := 1
				if strings.Contains(c.ours, "sync-every") { // so that the long run has its full share of averagings
					multiple = syncEvery * s.batch / speedRows
				}
				train := func(options ...string) (metrics, error) { return b.trainOnHosts(c.workers, options...) }
				ddp := func() (float64, error) {
					return ddpOnHosts(c.workers, slices.Concat(torch, s.torchOptions(), strings.Fields(c.theirs))...)
				}
				rates, err := b.compareRates(train, slices.Concat(s.options(b.path("dense.csv")), strings.Fields(c.ours)), multiple, ddp)
				if err != nil {
					return err
				}
				own, peer, ratio := rates[0], rates[1], rates[2]
				printRow(s.name, fmt.Sprint(c.workers), "`"+c.ours+"`", fmt.Sprintf("%.0f", own), fmt.Sprintf("%.0f", peer), brief(ratio), fmt.Sprint(c.targets[i]))
				missed = errors.Join(missed, atLeast(fmt.Sprint(s.name, ", ", c.workers, " hosts, ", c.ours), ratio, c.targets[i]))
			}
		}
		return missed
	})
}

// replicas compares two hosts that take local steps with one host alone, each of one thread, in whole commands.
func (b *bench) replicas() error {
	return b.amongHosts(3, func() (missed error) {
		large, r := generatedTable{numbers: 12, rule: generatedTables[2].rule}, rand.New(rand.NewPCG(1, 1))
		if err := errors.Join(large.write(b.path("large.csv"), 10_000_000, r), large.write(b.path("test.csv"), 10*testRows, r)); err != nil {
			return err
		}
		rain := filepath.Join(b.publicTasks(), "rain")
		printHeader("Table", "Error over one host's", "Seconds", "One host's", "Ratio")
		for _, c := range []struct {
			name, data, test, options string
			seeds                     int
		}{
			{"rain", rain + "-train.csv.gz", rain + "-test.csv.gz", "--target RainTomorrow", b.runs},
			{"10 million rows", b.path("large.csv"), b.path("test.csv"), "--target y --members 1 --epochs 1 --validation 0", 1},
		} {
			var alone, together trial
			for seed := range c.seeds {
				options := append(strings.Fields(c.options), "--data", c.data, "--holdout", "0", "--seed", fmt.Sprint(seed), "--threads", "1")
				m, err := b.trainThrough(oneCore, options...)
				if err = errors.Join(err, b.addTrial(&alone, c.seeds, m.elapsed, c.test)); err != nil {
					return err
				}
				m, err = b.trainOnHosts(2, append(options, "--sync-every", "100")...)
				if err = errors.Join(err, b.addTrial(&together, c.seeds, m.elapsed, c.test)); err != nil {
					return err
				}
			}
			worse, sooner := together.Error/alone.Error, alone.Seconds/together.Seconds
			printRow(c.name, fmt.Sprintf("%.3f", worse), brief(together.Seconds), brief(alone.Seconds), brief(sooner))
			missed = errors.Join(missed, atMost(c.name+", the error over one host's", worse, 1.02), atLeast(c.name+", the speed over one host's", sooner, 1.6))
		}
		return missed
	})
}
