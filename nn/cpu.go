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
	shares  []*CPU // what divide last made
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
			return &CPU{kernels: set, team: team.New(threads)}, nil
		}
	}
	return nil, fmt.Errorf("this machine cannot run the kernel set %q; it has %s", kernels, strings.Join(KernelSets(), ", "))
}

// Kernels returns the kernel set's name.
func (c *CPU) Kernels() string { return c.kernels.Name }

// Threads returns the number of threads.
func (c *CPU) Threads() int { return c.team.Threads() }

// Check says why the CPU cannot compute gradients in a precision, if it cannot.
func (c *CPU) Check(p Precision) error {
	if p == BF16 && c.kernels.BF16 == nil {
		return fmt.Errorf("bf16 needs a CPU with AVX-512 BF16, and the %s kernels lack it", c.Kernels())
	}
	return nil
}

// Close ends the threads.
func (c *CPU) Close() {
	c.team.Close()
	c.closeShares()
}

func (c *CPU) closeShares() {
	for _, share := range c.shares {
		share.Close()
	}
	c.shares = nil
}

// divide runs n jobs, each on an equal share of the threads. Threads that have
// a job to themselves never wait for each other, which beats sharing every job.
func (c *CPU) divide(n int, job func(i int, share *CPU)) {
	if n == 1 {
		job(0, c)
		return
	}
	if len(c.shares) != n {
		c.closeShares()
		for range n {
			c.shares = append(c.shares, &CPU{kernels: c.kernels, team: team.New(max(c.Threads()/n, 1))})
		}
	}
	c.team.Run(n, func(_, i int) { job(i, c.shares[i]) })
}
