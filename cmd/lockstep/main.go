// Lockstep inspects tables and models, and applies a model to a table or serves it.
package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/internal/ui/cli"
)

func main() {
	root := &cobra.Command{Use: "lockstep", Short: "Look at tables and models, and put a model to work. The coordinator command trains one."}
	root.AddCommand(inspect(), predict(), eval(), serve(), export(), files())
	cli.Main(root)
}

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("want one file, as in: lockstep %s", cmd.Use)
	}
	return nil
}

func onlyFlags(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("want only flags, as in: lockstep %s", cmd.Use)
	}
	return nil
}
