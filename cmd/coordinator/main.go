// Coordinator trains a network on a table, by itself or over workers.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/coordinator"
	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/spawn"
	"github.com/lockstep-train/lockstep/internal/wire"
)

func main() {
	if spawn.IsChild() {
		cli.Main(spawn.Child())
		return
	}
	o := coordinator.NewOptions()
	cmd := &cobra.Command{
		Use:   "coordinator",
		Short: "Train a neural network on a table. The same data and options give the same model on any cluster.",
		Example: `  coordinator --data hr.csv --target left               # this machine, all cores
  coordinator --data hr.csv --target left --workers 4   # waits for four workers
  coordinator --data new.csv --init model.safetensors   # continues from a trained model
  coordinator --workers 4 --spawn                       # four local workers, synthetic sample`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return coordinator.Run(cli.Interruptible(), o, os.Stdout, console.New(os.Stderr))
		},
	}
	cli.AddFlags(cmd, o.Groups()...)
	cli.Main(cmd, fmt.Sprint("protocol ", wire.ProtocolVersion))
}
