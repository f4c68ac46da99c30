package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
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
