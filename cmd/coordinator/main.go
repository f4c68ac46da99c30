// Coordinator trains a network on a table, by itself or over workers.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/coordinator"
	"github.com/lockstep-train/lockstep/internal/cluster/spawn"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
	"github.com/lockstep-train/lockstep/internal/ui/console"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == spawn.Verb {
		cli.Main(spawnedWorker())
		return
	}
	var f flags
	cmd := &cobra.Command{
		Use:   "coordinator",
		Short: "Train a neural network on a table. The same data and options give the same model on any cluster.",
		Example: `  coordinator --data hr.csv --target left               # this machine, all cores
  coordinator --data hr.csv --target left --workers 4   # waits for four workers
  coordinator --data new.csv --init model.safetensors   # continues from a trained model
  coordinator --workers 4 --spawn                       # four local workers, synthetic sample`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			defer cli.KeepHeapSmall()()
			result, err := coordinator.Run(cli.Interruptible(), f.options(cmd.Flags()), console.Start(f.format))
			if result != nil {
				if _, failed := fmt.Print(result); err == nil {
					return failed
				}
			}
			return err
		},
	}
	cli.AddFlags(cmd, f.groups()...)
	cli.Main(cmd, fmt.Sprint("protocol ", transport.ProtocolVersion))
}
