package cli

import (
	"runtime"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/nn"
)

// CPU is the options of every command that computes.
type CPU struct {
	Threads int
	Kernels string
}

// maxThreads is above any machine's cores. Each thread has buffers of its own.
const maxThreads = 1024

// Flags declares the options.
func (c *CPU) Flags(flags *pflag.FlagSet) {
	flags.Var(Int(&c.Threads, 0, maxThreads), "threads", "threads to compute with (default: one for each core)")
	flags.StringVar(&c.Kernels, "kernels", "", "the kernel `SET`: avx512, avx2, neon or portable, which all give the same bits (default: the fastest here)")
	kernels := flags.Lookup("kernels")
	kernels.Value = suggesting{kernels.Value, nn.KernelSets()}
}

// Start returns the threads, which the caller closes.
func (c CPU) Start() (*nn.CPU, error) {
	cpu, err := nn.NewCPU(c.Threads, c.Kernels)
	if err != nil {
		return nil, fault.Inputf("--kernels or %sKERNELS: %w", Prefix, err)
	}
	return cpu, nil
}

// Confine keeps the whole process to the threads, if they were given. A worker's
// messages then pass between goroutines without waking another core, which is faster.
func (c CPU) Confine() {
	if c.Threads > 0 {
		runtime.GOMAXPROCS(c.Threads)
	}
}
