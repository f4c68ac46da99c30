package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
)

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
