// Coordinator trains a network on a table, by itself or over workers.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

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
			defer keepHeapSmall()()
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

// keepHeapSmall lets the heap grow by a tenth between collections, where Go would let it
// double: it is mostly large arrays without pointers, which are cheap to mark. A ballast,
// never touched and so never resident, keeps a small heap from being collected at every turn.
func keepHeapSmall() (end func()) {
	ballast := make([]byte, 32<<20)
	debug.SetGCPercent(10)
	return func() { runtime.KeepAlive(ballast) }
}
