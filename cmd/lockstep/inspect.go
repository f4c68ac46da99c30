package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/store/safetensors"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
	"github.com/lockstep-train/lockstep/internal/ui/console"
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
				reading, done := apply.Announcing(reading, phrase.Logger{To: console.Start(console.Text)})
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
	cli.AddFlags(cmd, cli.Listed("Reading", reading.List()))
	return cmd
}

// isModel leaves it to the table reader to report a path that is absent, or a file that cannot be read.
func isModel(path string) (bool, error) {
	if !s3.Is(path) {
		start, _ := peekFile(path)
		return safetensors.Sniff(start), nil
	}
	start, err := new(s3.Store).Peek(context.Background(), path, peekBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return safetensors.Sniff(start), err
}
