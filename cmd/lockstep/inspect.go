package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/internal/tensorfile"
	"github.com/lockstep-train/lockstep/model"
)

func inspect() *cobra.Command {
	var reading table.Options
	cmd := &cobra.Command{
		Use: "inspect FILE", Short: "Describe a table's columns, or a model", Args: oneFile,
		Example: "  lockstep inspect sales.csv\n  lockstep inspect model.safetensors",
		RunE: func(_ *cobra.Command, args []string) error {
			if !isModel(args[0]) {
				reading, done := apply.Announcing(reading, console.New(os.Stderr))
				var listing strings.Builder
				err := table.Inspect(&listing, args[0], reading)
				done()
				fmt.Print(listing.String())
				return err
			}
			m, err := model.Load(args[0])
			if err == nil {
				_, err = fmt.Print(m.Summary())
			}
			return err
		},
	}
	cli.AddFlags(cmd, cli.Group{Title: "Reading", Declare: reading.Flags})
	return cmd
}

// isModel leaves pipes unread, and any error for the table reader to report.
func isModel(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	start, _ := io.ReadAll(io.LimitReader(f, 16))
	return tensorfile.Sniff(start)
}
