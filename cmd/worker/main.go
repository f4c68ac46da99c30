// Worker computes gradients for a Lockstep coordinator.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/worker"
)

func main() {
	var o worker.Options
	log := console.New(os.Stderr)
	cmd := &cobra.Command{
		Use:     "worker --join HOST:PORT",
		Short:   "Compute gradients for a Lockstep coordinator. Either may start first.",
		Example: "  worker --join localhost:7946\n  worker --join trainer.example.com --threads 8 --stay",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			o.CPU.Confine()
			return worker.Run(cli.Interruptible(), o, log)
		},
	}
	cli.AddFlags(cmd, cli.Group{Title: "Flags", Declare: o.Flags}, cli.Group{Title: "Watching", Declare: func(f *pflag.FlagSet) {
		o.WatchFlags(f)
		cli.LogFlag(f, &log.Format)
	}})
	cli.Main(cmd, fmt.Sprint("protocol ", wire.ProtocolVersion))
}
