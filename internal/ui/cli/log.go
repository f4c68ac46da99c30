package cli

import (
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/ui/console"
)

const logFlag = "log-format"

// LogFlag declares --log-format.
func LogFlag(flags *pflag.FlagSet, format *console.Format) {
	*format = console.Text
	flags.Var(option.Choice(format, console.Text, console.JSON), logFlag, "json makes each line on standard error one JSON object")
}

// Complain writes the error that ends a command, in its --log-format. args are the command line's.
func Complain(cmd *cobra.Command, args []string, err error) {
	console.Start(logFormat(cmd.Flags(), args)).Error(err.Error(), console.CommandKey, cmd.Root().Name())
}

func logFormat(flags *pflag.FlagSet, args []string) (format console.Format) {
	declared := flags.Lookup(logFlag)
	if declared == nil {
		return console.Text
	} else if declared.Changed {
		return console.Format(declared.Value.String())
	}
	// An error in another option may have stopped the parsing short of this one.
	alone := pflag.NewFlagSet("", pflag.ContinueOnError)
	alone.SetOutput(io.Discard)
	alone.ParseErrorsAllowlist.UnknownFlags = true
	LogFlag(alone, &format)
	_, _ = alone.Parse(args), Complete(alone) // an error in this one leaves text
	return format
}
