package main

import (
	"errors"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/model"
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
func applying(cmd *cobra.Command, declare func(*pflag.FlagSet), run func(apply.File, *model.Predictor) error) *cobra.Command {
	var path string
	var threshold float64
	var options cli.CPU
	var reading table.Options
	cli.AddFlags(cmd, cli.Group{Title: "Flags", Declare: func(f *pflag.FlagSet) {
		modelFlags(f, &path, &threshold)
		declare(f)
		options.Flags(f)
	}}, cli.Group{Title: "Reading", Declare: reading.Flags})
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
		log := console.New(os.Stderr)
		if threshold != 0 {
			if m, err = m.WithThreshold(threshold); err != nil {
				return fault.Inputf("--threshold: %w", err)
			}
			log.Printf("Predicting %q where its probability is at least %g.", m.Positive(), threshold)
		}
		cpu, err := options.Start()
		if err != nil {
			return err
		}
		defer cpu.Close()
		return run(apply.File{Path: args[0], Reading: reading, Log: log}, m.Predictor(cpu))
	}
	return cmd
}
