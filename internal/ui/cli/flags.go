package cli

import (
	"io"
	"runtime"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/ui/console"
	"github.com/lockstep-train/lockstep/nn"
)

// maxThreads is above any machine's cores. Each thread has buffers of its own.
const maxThreads = 1024

// CPUFlags declares the options of every command that computes.
func CPUFlags(flags *pflag.FlagSet, threads *int, kernels *string) {
	flags.Var(option.Int(threads, 0, maxThreads), "threads", "threads to compute with (default: one for each core)")
	flags.Var(option.Suggesting{Value: option.String(kernels), Words: nn.KernelSets()}, "kernels", "the kernel `SET`: avx512, avx2, neon or portable, which all give the same bits (default: the fastest here)")
}

// Confine keeps the whole process to the threads, if they were given. A worker's
// messages then pass between goroutines without waking another core, which is faster.
func Confine(threads int) {
	if threads > 0 {
		runtime.GOMAXPROCS(threads)
	}
}

const logFlag = "log-format"

// LogFlag declares --log-format.
func LogFlag(flags *pflag.FlagSet, format *console.Format) {
	*format = console.Text
	flags.Var(option.Choice(format, console.Text, console.JSON), logFlag, "json makes each line on standard error one JSON object")
}

// logFormat finds the --log-format in which to write the error that ends a command. args are the command line's.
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
