package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/option"
)

// addCompletion offers each flag's words, or paths if its help names its value as one, and otherwise nothing.
func addCompletion(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		value, _ := f.Value.(option.Suggesting)
		directive := cobra.ShellCompDirectiveNoFileComp
		switch placeholder, _ := pflag.UnquoteUsage(f); placeholder {
		case "FILE", "MODEL":
			directive = cobra.ShellCompDirectiveDefault
		case "DIRECTORY":
			directive = cobra.ShellCompDirectiveFilterDirs
		}
		_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(value.Words, directive)) // it fails only if the flag has one already
	})
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, next string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if cmd.ValidateArgs(append(args, next)) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
}
