package coordinator_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/lockstep-train/lockstep/coordinator"
)

// Without Data, a run trains on a synthetic sample. Give slog.Default() in place of nil to see its progress.
func ExampleRun() {
	out, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(out) }()

	result, err := coordinator.Run(context.Background(), coordinator.Options{
		Out:    out,
		Params: map[string]any{"recipe": "quick", "epochs": 5},
	}, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(result.Model.Classes(), result.Holdout["AUC"] > 0.7)
	// Output: [no yes] true
}
