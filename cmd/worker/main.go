// Worker trains networks, or computes their gradients, for a Lockstep coordinator.
package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
	"github.com/lockstep-train/lockstep/internal/ui/console"
	"github.com/lockstep-train/lockstep/worker"
)

func main() {
	var o worker.Options
	var format console.Format
	cmd := &cobra.Command{
		Use:     "worker --join HOST:PORT",
		Short:   "Train networks, or compute their gradients, for a Lockstep coordinator. Either may start first.",
		Example: "  worker --join localhost:7946\n  worker --join trainer.example.com --threads 8 --stay",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			defer cli.KeepHeapSmall()()
			cli.Confine(o.Threads)
			return worker.Run(cli.Interruptible(), o, console.Start(format))
		},
	}
	cli.AddFlags(cmd, cli.Group{Title: "Flags", Declare: func(f *pflag.FlagSet) {
		f.Var(&o.Join, "join", "the coordinator, or any worker of its cluster; the port is 7946 if left out")
		f.StringVar(&o.TokenFile, "token-file", "", "the `FILE` with the cluster's token (default: "+token.Variable+", else the file that the coordinator creates)")
		f.BoolVar(&o.Stay, "stay", false, "wait for the next run when one ends, and never give up")
		f.DurationVar(&o.GiveUpAfter, "give-up-after", 10*time.Minute, "exit with status 1 after this long without a coordinator; 0 for never")
		f.Var(&o.Listen, "listen", "where to gossip; peers, if the run has them, use PORT+1 (default: a free port, at the address that routes to --join)")
		f.Var(&o.Advertise, "advertise", "the gossip address to tell other members (default: --listen)")
		cli.CPUFlags(f, &o.Threads, &o.Kernels)
	}}, cli.Group{Title: "Watching", Declare: func(f *pflag.FlagSet) {
		f.Var(&o.Monitor, "monitor", "serve /healthz, /readyz and /metrics here; beyond loopback, /metrics asks for the dashboard's password (default: off)")
		cli.LogFlag(f, &format)
	}})
	cli.Main(cmd, fmt.Sprint("protocol ", transport.ProtocolVersion))
}
