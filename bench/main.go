// Bench runs Lockstep's built commands and their peers in turn, on the same cores, and prints
// medians and ratios as Markdown. It fails if a target is missed. docs/performance.md has its methods.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
)

func main() {
	b := &bench{runs: 3}
	root := &cobra.Command{Use: "bench", Short: "Measure Lockstep beside its peers; run it from the repository's root"}
	f := root.PersistentFlags()
	f.StringVar(&b.fixtures, "fixtures", "", "the `DIRECTORY` with data/ and peers/")
	f.StringVar(&b.python, "python", "", "a `PYTHON` with scikit-learn, LightGBM and pandas (default: micromamba installs one)")
	f.StringVar(&b.torch, "torch-python", "", "a `PYTHON` with PyTorch and pandas (likewise)")
	f.Var(option.Int(&b.runs, 1, 99), "runs", "the runs, or seeds, behind each figure")
	f.StringVar(&b.only, "only", "", "under scaling and workers, run only the comparisons whose names have this `TEXT`")
	for _, c := range []struct {
		name, short string
		run         func() error
	}{
		{"speed", "Training speed beside PyTorch, in one process and in a cluster", b.speed},
		{"scaling", "Whole commands on clusters, beside one process or a forced exchange; needs root", b.scaling},
		{"workers", "Seconds on 1 to 8 slow hosts, and a projection to 256; needs root", b.workers},
		{"large", "The default recipe on 10 million rows and two hosts; needs root", b.large},
		{"network", "Training speed beside DDP, on hosts with links of 1 Gbit/s; needs root", b.network},
		{"replicas", "Error and time with --sync-every on two such hosts, beside one alone", b.replicas},
		{"traffic", "Bytes a step on 2 to 32 such hosts, and a projection to 256", b.traffic},
		{"marks", "The tutorials and predict, beside Python", b.marks},
		{"interfaces", "Every command on tables and options of many sizes", b.interfaces},
		{"quality", "Test error and training time on six public tables", b.quality},
		{"generated", "Test error on generated tables that are hard in one way each", b.generated},
		{"precision", "Test error in bf16 over that in fp32, on the public tables", b.precision},
		{"parts", "What each part of the tabular recipe is worth", b.parts},
	} {
		root.AddCommand(&cobra.Command{Use: c.name, Short: c.short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
			err := b.open()
			if err == nil {
				err = c.run()
			}
			return errors.Join(err, os.RemoveAll(b.scratch))
		}})
	}
	cli.Main(root)
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHeader(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("| --- ", len(cells)) + "|")
}

func brief(x float64) string { return fmt.Sprintf("%.3g", x) }

// atMost returns an error that names a target, if it is missed.
func atMost(what string, got, target float64) error {
	if got <= target {
		return nil
	}
	return fmt.Errorf("%s is %.3g, above the target of %.3g", what, got, target)
}

func atLeast(what string, got, target float64) error {
	if got >= target {
		return nil
	}
	return fmt.Errorf("%s is %.3g, below the target of %.3g", what, got, target)
}
