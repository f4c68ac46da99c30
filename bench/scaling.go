package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// oneCore is the launcher of the run that a cluster is compared with.
var oneCore = []string{"taskset", "-c", "0"}

// A contest times a run and the one that it must beat, in turns.
type contest struct {
	name, table string
	ours, other func(options ...string) (metrics, error)
	options     []string
	target      float64
	trainOnly   bool // the time before the workers have joined does not count
}

// hold prints a contest's row. Every run must give the same model.
func (b *bench) hold(c contest) error {
	figures, err := b.medians(func() ([]float64, error) {
		other, err := c.other(c.options...)
		if err != nil {
			return nil, err
		}
		ours, err := c.ours(c.options...)
		if err == nil && ours.model != other.model {
			err = fmt.Errorf("%s, %s: the models differ", c.name, c.table)
		}
		if c.trainOnly {
			ours.elapsed, other.elapsed = ours.Seconds, other.Seconds
		}
		return []float64{ours.elapsed, other.elapsed, other.elapsed / ours.elapsed}, err
	})
	if err != nil {
		return err
	}
	printRow(c.name, c.table, brief(figures[0]), brief(figures[1]), fmt.Sprintf("%.2f", figures[2]), fmt.Sprint(c.target))
	return atLeast(c.name+", "+c.table, figures[2], c.target)
}

func (b *bench) holdAll(contests []contest) (missed error) {
	printHeader("Set-up", "Table", "Seconds", "The other's", "Ratio", "Target")
	for _, c := range contests {
		if strings.Contains(c.name, b.only) {
			missed = errors.Join(missed, b.hold(c))
		}
	}
	return missed
}

// with adds options to a way to train.
func with(train func(...string) (metrics, error), more string) func(...string) (metrics, error) {
	return func(options ...string) (metrics, error) {
		return train(slices.Concat(options, strings.Fields(more))...)
	}
}

func (b *bench) alone(launcher ...string) func(...string) (metrics, error) {
	return func(options ...string) (metrics, error) { return b.trainThrough(launcher, options...) }
}

func (b *bench) across(l layout) func(...string) (metrics, error) {
	return func(options ...string) (metrics, error) { return b.trainOn(l, options...) }
}

// publicTables returns the options that name each one and its target.
func (b *bench) publicTables() (map[string][]string, error) {
	tasks, err := readTasks(b.publicTasks(), filepath.Join(b.fixtures, "data", "suite"))
	tables := map[string][]string{}
	for _, t := range tasks {
		tables[t.name] = slices.Clip(t.options(0))
	}
	return tables, err
}

// scaling times whole commands under the default exchange, beside what a user could do instead.
func (b *bench) scaling() error {
	return b.amongHosts(9, func() error {
		tables, err := b.publicTables()
		r, rule, wide := rand.New(rand.NewPCG(1, 1)), generatedTable{numbers: 12, rule: generatedTables[2].rule}, shapes[2]
		if err := errors.Join(err, rule.write(b.path("middling.csv"), 100_000, r), rule.write(b.path("small.csv"), 1000, r), wide.table().write(b.path("dense.csv"), speedRows, r)); err != nil {
			return err
		}
		tables["generated"] = []string{"--data", b.path("middling.csv"), "--target", "y"}
		whole := func(rate string, workers int) func(...string) (metrics, error) {
			return b.across(layout{rate: rate, workers: slices.Repeat([]float64{1}, workers)})
		}

		var contests []contest
		for _, name := range []string{"rain", "movielens", "kick", "give_me_credit", "hotel_bookings", "generated"} {
			contests = append(contests, contest{"2 hosts at 1 Gbit/s, over one core", name, whole("1gbit", 2), b.alone(oneCore...), tables[name], 1.75, false})
		}
		cores := runtime.NumCPU()
		for _, name := range []string{"rain", "adult"} {
			contests = append(contests, contest{"`--workers 4 --spawn`, over one process", name, with(b.train, "--workers 4 --spawn"), b.train, tables[name], 0.9, false},
				contest{fmt.Sprintf("`--workers %d --spawn`, over one process", cores), name, with(b.train, fmt.Sprint("--spawn --workers ", cores)), b.train, tables[name], 0.9, false})
		}
		contests = append(contests,
			contest{"One small `plain` network on 4 hosts at 100 Mbit/s, over one core", "rain", whole("100mbit", 4), b.alone(oneCore...), append(tables["rain"], "--recipe", "plain"), 0.85, true},
			contest{"8 workers at 1 Gbit/s, over one process", "1,000 rows", whole("1gbit", 8), b.train, []string{"--data", b.path("small.csv"), "--target", "y"}, 0.85, true},
			contest{
				"4 workers, one five times slower, over one of the faster", "give_me_credit", b.across(layout{rate: "1gbit", workers: []float64{0.5, 0.5, 0.5, 0.1}}),
				b.across(layout{rate: "1gbit", workers: []float64{0.5}}), append(tables["give_me_credit"], "--members", "24"), 0.85 * 3.2, false,
			})
		for _, rate := range []string{"1gbit", "10gbit"} {
			for _, workers := range []int{2, 4} {
				name, options := fmt.Sprintf("One wide network on %d hosts at %s Gbit/s, over the best forced exchange", workers, strings.TrimSuffix(rate, "gbit")), append(wide.options(b.path("dense.csv")), "--epochs", "6")
				contests = append(contests, contest{name, "generated", whole(rate, workers), bestForced(whole(rate, workers)), options, 0.9, false})
			}
		}
		return b.holdAll(contests)
	})
}

func bestForced(train func(...string) (metrics, error)) func(...string) (metrics, error) {
	return func(options ...string) (metrics, error) {
		central, err := with(train, "--exchange coordinator")(options...)
		peers, failed := with(train, "--exchange peers")(options...)
		return slices.MinFunc([]metrics{central, peers}, func(a, b metrics) int { return cmp.Compare(a.elapsed, b.elapsed) }), errors.Join(err, failed)
	}
}

// large is the default recipe on 10 million rows.
func (b *bench) large() error {
	return b.amongHosts(3, func() error {
		table := generatedTable{numbers: 12, rule: generatedTables[2].rule}
		if err := table.write(b.path("large.csv"), 10_000_000, rand.New(rand.NewPCG(1, 1))); err != nil {
			return err
		}
		stop := watchMemory(b.scratch)
		err := b.holdAll([]contest{{
			"2 hosts at 1 Gbit/s, over one core", "10 million rows", b.across(layout{rate: "1gbit", workers: []float64{1, 1}}), b.alone(oneCore...),
			[]string{"--data", b.path("large.csv"), "--target", "y"}, 1.75, false,
		}})
		for program, mebibytes := range stop() {
			fmt.Printf("\nThe %s's anonymous memory peaked at %.0f MiB.\n", program, mebibytes)
			err = errors.Join(err, atMost("the "+program+"'s MiB", mebibytes, 1024))
		}
		return err
	})
}
