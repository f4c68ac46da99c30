package main

import (
	"encoding/json"
	"fmt"
	"os"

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

func predict() *cobra.Command {
	var keep []string
	return applying(&cobra.Command{
		Use: "predict --model MODEL DATA", Short: "Write a prediction for each row, as CSV",
		Example: "  lockstep predict --model model.safetensors new.csv --keep id > predictions.csv\n" +
			"  lockstep predict --model model.safetensors new.csv --threshold 0.3",
	}, func(f *pflag.FlagSet) {
		f.Var(option.Names(&keep), "keep", "columns to copy in front of each prediction")
	}, func(file apply.File, pool *infer.Pool) error {
		return file.Predict(pool, os.Stdout, keep)
	})
}

func eval() *cobra.Command {
	var asJSON bool
	var weight string
	return applying(&cobra.Command{
		Use: "eval --model MODEL DATA", Short: "Score a model on rows whose target is known",
		Example: "  lockstep eval --model model.safetensors test.csv",
	}, func(f *pflag.FlagSet) {
		f.BoolVar(&asJSON, "json", false, "print the scores as JSON")
		f.StringVar(&weight, "weight", "", "a `COLUMN` that says how much each row counts (default: the one that weighted the model's training, if the table has it)")
	}, func(file apply.File, pool *infer.Pool) error {
		file.Weight = weight
		scores, err := file.Score(pool)
		if err != nil {
			return err
		}
		if asJSON {
			return json.NewEncoder(os.Stdout).Encode(scores)
		}
		at := ""
		if threshold := pool.Target.Threshold; threshold != 0 {
			at = fmt.Sprintf(", at the threshold %g", threshold)
		}
		_, err = fmt.Printf("Scores on %s%s:\n%v", phrase.Count(scores.Rows, "row"), at, scores)
		return err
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
