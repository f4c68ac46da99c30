package cli

import (
	"runtime"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/option"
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
