// Lockstep inspects tables and models, and applies a model to a table.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/internal/tensorfile"
	"github.com/lockstep-train/lockstep/model"
)

func main() {
	root := &cobra.Command{Use: "lockstep", Short: "Look at tables and models, and put a model to work. The coordinator command trains one."}
	root.AddCommand(inspect(), predict(), eval())
	cli.Main(root)
}

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("want one file, as in: lockstep %s", cmd.Use)
	}
	return nil
}

func inspect() *cobra.Command {
	var reading table.Options
	cmd := &cobra.Command{
		Use: "inspect FILE", Short: "Describe a table's columns, or a model", Args: oneFile,
		Example: "  lockstep inspect sales.csv\n  lockstep inspect model.safetensors",
		RunE: func(_ *cobra.Command, args []string) error {
			if !isModel(args[0]) {
				reading, done := apply.Announcing(reading, console.New(os.Stderr))
				var listing strings.Builder
				err := table.Inspect(&listing, args[0], reading)
				done()
				fmt.Print(listing.String())
				return err
			}
			m, err := model.Load(args[0])
			if err == nil {
				_, err = fmt.Print(m.Summary())
			}
			return err
		},
	}
	cli.AddFlags(cmd, cli.Group{Title: "Reading", Declare: reading.Flags})
	return cmd
}

// isModel leaves pipes unread, and any error for the table reader to report.
func isModel(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	start, _ := io.ReadAll(io.LimitReader(f, 16))
	return tensorfile.Sniff(start)
}

func predict() *cobra.Command {
	var keep []string
	return applying(&cobra.Command{
		Use: "predict --model MODEL DATA", Short: "Write a prediction for each row, as CSV",
		Example: "  lockstep predict --model model.safetensors new.csv --keep id > predictions.csv",
	}, func(f *pflag.FlagSet) {
		f.Var(cli.Names(&keep), "keep", "columns to copy in front of each prediction")
	}, func(file apply.File, p *model.Predictor) error {
		return file.Predict(p, os.Stdout, keep)
	})
}

func eval() *cobra.Command {
	var asJSON bool
	return applying(&cobra.Command{
		Use: "eval --model MODEL DATA", Short: "Score a model on rows whose target is known",
		Example: "  lockstep eval --model model.safetensors test.csv",
	}, func(f *pflag.FlagSet) {
		f.BoolVar(&asJSON, "json", false, "print the scores as JSON")
	}, func(file apply.File, p *model.Predictor) error {
		scores, err := file.Score(p)
		if err != nil {
			return err
		}
		if asJSON {
			return json.NewEncoder(os.Stdout).Encode(scores)
		}
		_, err = fmt.Printf("Scores on %s:\n%v", console.Count(scores.Rows, "row"), scores)
		return err
	})
}

// applying completes a command that runs a model over one file.
func applying(cmd *cobra.Command, declare func(*pflag.FlagSet), run func(apply.File, *model.Predictor) error) *cobra.Command {
	var path string
	var options cli.CPU
	var reading table.Options
	cli.AddFlags(cmd, cli.Group{Title: "Flags", Declare: func(f *pflag.FlagSet) {
		f.StringVar(&path, "model", "", "the `MODEL` file: model.safetensors in a run's directory")
		declare(f)
		options.Flags(f)
	}}, cli.Group{Title: "Reading", Declare: reading.Flags})
	cmd.Args = oneFile
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if path == "" {
			return fault.Inputf("--model is needed: give the model.safetensors of a run")
		}
		m, err := model.Load(path)
		if err != nil {
			return err
		}
		cpu, err := options.Start()
		if err != nil {
			return err
		}
		defer cpu.Close()
		return run(apply.File{Path: args[0], Reading: reading, Log: console.New(os.Stderr)}, m.Predictor(cpu))
	}
	return cmd
}
