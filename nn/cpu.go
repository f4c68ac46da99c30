package nn

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
	"github.com/lockstep-train/lockstep/nn/internal/team"
)

// A CPU is a kernel set and some threads. Neither affects any result.
// Engines and optimizers may share a CPU if they take turns.
type CPU struct {
	kernels *kernel.Set
	team    *team.Team
}

// KernelSets names the kernel sets that this machine can run, fastest first.
func KernelSets() []string {
	var names []string
	for _, set := range kernel.Sets {
		if set.Supported {
			names = append(names, set.Name)
		}
	}
	return names
}

// NewCPU starts threads that compute with the named kernel set.
// Zero threads means one for each core, and an empty name the fastest set.
func NewCPU(threads int, kernels string) (*CPU, error) {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	for _, set := range kernel.Sets {
		if set.Supported && (kernels == "" || kernels == set.Name) {
			return &CPU{set, team.New(threads)}, nil
		}
	}
	return nil, fmt.Errorf("this machine cannot run the kernel set %q; it has %s", kernels, strings.Join(KernelSets(), ", "))
}

// Kernels returns the kernel set's name.
func (c *CPU) Kernels() string { return c.kernels.Name }

// Threads returns the number of threads.
func (c *CPU) Threads() int { return c.team.Threads() }

// Close ends the threads.
func (c *CPU) Close() { c.team.Close() }
