package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/internal/cluster/spawn"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
	"github.com/lockstep-train/lockstep/internal/ui/console"
	"github.com/lockstep-train/lockstep/worker"
)

// spawnedWorker is the command that --spawn starts. It says nothing unless it fails.
func spawnedWorker() *cobra.Command {
	o := worker.Options{Stay: true}
	cmd := &cobra.Command{Use: spawn.Verb, RunE: func(*cobra.Command, []string) error {
		t, err := spawn.Attach()
		if err != nil {
			return err
		}
		signal.Ignore(os.Interrupt, syscall.SIGHUP) // these reach the whole group, and are the parent's to act on
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		o.Token = &t
		defer cli.KeepHeapSmall()()
		cli.Confine(o.Threads)
		return worker.Run(ctx, o, nil)
	}}
	cmd.Flags().Var(&o.Join, "join", "")
	cli.CPUFlags(cmd.Flags(), &o.Threads, &o.Kernels)
	cli.LogFlag(cmd.Flags(), new(console.Format)) // for the error that ends it
	return cmd
}
