package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/s3"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/internal/tensorfile"
)

func inspect() *cobra.Command {
	var reading table.Options
	cmd := &cobra.Command{
		Use: "inspect FILE", Short: "Describe a table's columns, or a model", Args: oneFile,
		Example: "  lockstep inspect sales.csv\n  lockstep inspect model.safetensors",
		RunE: func(_ *cobra.Command, args []string) error {
			if err := apply.CheckOutput(args[0]); err != nil {
				return err
			}
			if found, err := isModel(args[0]); err != nil {
				return err
			} else if !found {
				reading, done := apply.Announcing(reading, console.New(os.Stderr))
				var listing strings.Builder
				err := table.Inspect(&listing, args[0], reading)
				done()
				fmt.Print(listing.String())
				return err
			}
			m, err := loadModel(args[0])
			if err == nil {
				_, err = fmt.Print(m.Summary())
			}
			return err
		},
	}
	cli.AddFlags(cmd, cli.Group{Title: "Reading", Declare: reading.Flags})
	return cmd
}

// isModel leaves it to the table reader to report a path that is absent, or a file that cannot be read.
func isModel(path string) (bool, error) {
	if !s3.Is(path) {
		start, _ := peekFile(path)
		return tensorfile.Sniff(start), nil
	}
	start, err := new(s3.Store).Peek(context.Background(), path, peekBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return tensorfile.Sniff(start), err
}
