package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
	"github.com/lockstep-train/lockstep/internal/ui/console"
)

// modelFlags declares the options of every command that predicts.
func modelFlags(f *pflag.FlagSet, path *string, threshold *float64) {
	modelFlag(f, path)
	f.Func("threshold", "of two classes, predict the positive one when its probability is at least `P` (default: the likelier class)", func(text string) (err error) {
		if *threshold, err = strconv.ParseFloat(text, 64); err != nil || !(*threshold > 0 && *threshold < 1) {
			return errors.New("want a probability above 0 and below 1, such as 0.3")
		}
		return nil
	})
}

// applying completes a command that runs a model over one file.
func applying(cmd *cobra.Command, declare func(*pflag.FlagSet), run func(apply.File, *infer.Pool) error) *cobra.Command {
	var path string
	var threshold float64
	var threads int
	var kernels string
	var reading table.Options
	cli.AddFlags(cmd, cli.Group{Title: "Flags", Declare: func(f *pflag.FlagSet) {
		modelFlags(f, &path, &threshold)
		declare(f)
		cli.CPUFlags(f, &threads, &kernels)
	}}, cli.Listed("Reading", reading.List()))
	cmd.Args = oneFile
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if path == "" {
			return errNoModel
		}
		if err := apply.CheckOutput(args[0], path); err != nil {
			return err
		}
		m, err := loadModel(path)
		if err != nil {
			return err
		}
		log := phrase.Logger{To: console.Start(console.Text)}
		if threshold != 0 {
			if m, err = m.WithThreshold(threshold); err != nil {
				return inputerr.Errorf("--threshold: %w", err)
			}
			log.Printf("Predicting %q where its probability is at least %g.", m.Positive(), threshold)
		}
		cpu, err := option.StartCPU(threads, kernels)
		if err != nil {
			return err
		}
		defer cpu.Close()
		return run(apply.File{Path: args[0], Reading: reading, Log: log}, infer.NewPool(cpu, m.Networks, m.Encoding))
	}
	return cmd
}
