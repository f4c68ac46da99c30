package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
)

func files() *cobra.Command {
	var size int64
	put := &cobra.Command{
		Use: "put FILE --bytes N", Short: "Write standard input to a file, wholly or not at all", Args: onePath,
		Example: "  kubectl exec -i POD -- lockstep files put data/sales.csv --bytes $(wc -c < sales.csv) < sales.csv",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("bytes") || size < 0 {
				return inputerr.Errorf("--bytes is needed, to tell a whole file from a broken connection: give the size that wc -c prints")
			}
			return putFile(args[0], os.Stdin, size)
		},
	}
	cli.AddFlags(put, cli.Group{Title: "Flags", Declare: func(f *pflag.FlagSet) {
		f.Int64Var(&size, "bytes", 0, "the file's size, `N`; any other number of bytes is refused")
	}})

	cmd := &cobra.Command{
		Use: "files", Short: "Copy files in and out of a container that has no shell",
		Example: "  lockstep files get runs/first/model.safetensors > model.safetensors",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return inputerr.Errorf("want put, get, list, remove or wait, as in: lockstep files list")
		},
	}
	cmd.AddCommand(put, &cobra.Command{
		Use: "get FILE", Short: "Write a file to standard output", Args: onePath,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := apply.CheckOutput(args[0]); err != nil {
				return err
			}
			return getFile(os.Stdout, args[0])
		},
	}, &cobra.Command{
		Use: "list", Short: "List the files under the working directory, with their sizes", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return listFiles(os.Stdout, os.DirFS(".")) },
	}, &cobra.Command{
		Use: "remove PATH", Short: "Delete a file, or a directory and all in it, under the working directory", Args: onePath,
		RunE: func(_ *cobra.Command, args []string) error { return removePath(args[0]) },
	}, &cobra.Command{
		Use: "wait", Short: "Keep a container running for the other commands, until a signal comes", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { <-cli.Interruptible().Done() },
	})
	return cmd
}

func onePath(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("want one path, as in: lockstep files " + cmd.Use)
	}
	return nil
}
