package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-train/lockstep/internal/cluster/dispatch"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/cluster/placement/simulate"
	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// Hosts on a fifth of a core with links of 200 Mbit/s are whole cores at 1 Gbit/s, in slow motion.
const slowShare = 0.2

var slowLink = placement.Link{RoundTrip: 300e-6, BytesPerSecond: 25e6}

// workers times a run of 24 networks on 1 to 8 slow hosts, checks the simulation of placement against those times, and projects it further.
func (b *bench) workers() error {
	return b.amongHosts(9, func() (missed error) {
		tables, err := b.publicTables()
		if err != nil {
			return err
		}
		for _, name := range []string{"coupon", "give_me_credit"} {
			if strings.Contains(name, b.only) {
				missed = errors.Join(missed, b.workersOn(name, append(tables[name], "--members", "24", "--threads", "1")))
			}
		}
		return missed
	})
}

func (b *bench) workersOn(table string, options []string) (missed error) {
	alone, err := b.trainThrough(b.slowed(slowShare), options...)
	if err != nil {
		return err
	}
	stages, err := alone.fits()
	if err != nil {
		return err
	}
	printHeader(table+", workers", "Seconds", "Speedup", "Of which training", "Simulated training")
	printRow("None", brief(alone.elapsed), "1", brief(alone.Seconds), "")
	for workers := 2; workers <= 256; workers *= 2 {
		cluster, simulated := simulate.Cluster{Workers: slices.Repeat([]simulate.Worker{{Threads: 1, Speed: 1}}, workers), Link: slowLink}, 0.0
		for _, fits := range stages {
			simulated += cluster.Run(fits).Seconds
		}
		if workers > 8 {
			printRow(fmt.Sprint(workers), "", "", "", brief(simulated))
			continue
		}
		m, err := b.trainOn(layout{"200mbit", slowShare, slices.Repeat([]float64{slowShare}, workers)}, options...)
		if err == nil && m.model != alone.model {
			err = errors.New("the models differ")
		}
		if err != nil {
			return err
		}
		printRow(fmt.Sprint(workers), brief(m.elapsed), fmt.Sprintf("%.2f", alone.elapsed/m.elapsed), brief(m.Seconds), brief(simulated))
		if workers == 8 {
			missed = atLeast(table+", the speedup of 8 hosts", alone.elapsed/m.elapsed, 5.5)
		}
	}
	return missed
}

var (
	loggedRows    = regexp.MustCompile(`Training on (\d+) rows, validating on (\d+)`)
	loggedSteps   = regexp.MustCompile(`epochs of (\d+) steps, (\d+) steps in all`)
	loggedNetwork = regexp.MustCompile(`widths \[(.*)\]`)
)

func integers(words []string) (numbers []int) {
	for _, word := range words {
		n, _ := strconv.Atoi(word) // the patterns take only digits
		numbers = append(numbers, n)
	}
	return numbers
}

// fits returns the search and the refit of a run on one thread. Its time is divided among them by their work.
func (m metrics) fits() (stages [2][]simulate.Fit, err error) {
	rows, steps := integers(loggedRows.FindStringSubmatch(m.log)), integers(loggedSteps.FindStringSubmatch(m.log))
	networks := loggedNetwork.FindAllStringSubmatch(m.log, -1)
	if rows == nil || steps == nil || len(networks) != len(m.Validation.Members) {
		return stages, errors.New("the log does not describe the networks")
	}
	plan, searched := shard.NewPlan(rows[1], rows[2], rows[1]/steps[1], 0), 0
	for i, result := range m.Validation.Members {
		net, err := nn.NewNetwork(nn.Architecture{Widths: integers(strings.Fields(networks[i][1])), Hidden: nn.ReLU, Output: nn.Linear})
		if err != nil {
			return stages, err
		}
		f, stopping := &fit.Fit{Plan: plan, Steps: steps[2], Snapshot: &fit.Snapshot{State: &nn.State{}}}, &fit.Validation{}
		described := dispatch.Describe(nn.Member{Network: net, Rule: nn.Rule{Method: nn.AdamW, Averaged: true}}, f, stopping)
		stages[0] = append(stages[0], simulate.Fit{Fit: described, Length: float64(result.LastStep), Guess: func(step float64) float64 {
			f.Step, f.GainStep = int(step), min(int(step), result.BestStep)
			return float64(stopping.StepsLeft(f))
		}})
		if searched = max(searched, result.LastStep); result.Weight > 0 {
			stages[1] = append(stages[1], simulate.Fit{Fit: described, Length: float64(result.BestStep*plan.Whole().StepsPerEpoch()) / float64(plan.StepsPerEpoch())})
		}
	}
	if m.Steps == searched { // there was no refit
		stages[1] = nil
	}
	work := 0.0
	for _, f := range slices.Concat(stages[:]...) {
		work += f.Length * f.Work
	}
	for _, fits := range stages {
		for i := range fits {
			fits[i].StepSeconds = m.Seconds * fits[i].Work / work
		}
	}
	return stages, nil
}
