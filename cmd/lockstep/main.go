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

var onlyFlags, oneFile, onePath = exactArgs(0, "only flags"), exactArgs(1, "one file"), exactArgs(1, "one path")

// exactArgs is [cobra.ExactArgs] with an error that shows the command's form.
func exactArgs(n int, wanted string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("want %s, as in: %s %s", wanted, cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}
