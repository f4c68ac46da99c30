// Package option declares options by name, with values that check their own text. An option is declared once,
// beside the setting that it fills. It reaches flags, Go programs and a run's identity from there.
package option

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/nn"
)

// A Value reads and spells one setting. Its Type names it in help.
type Value interface {
	Set(text string) error
	String() string
	Type() string
}

// An Option is a named value.
type Option struct {
	Value
	Name, Help string
}

// New returns an option. A word in back quotes in its help names the value.
func New(value Value, name, help string) Option { return Option{value, name, help} }

// A List is some options, in the order of their help.
type List []Option

// Find returns the option of a name, if the list has one.
func (l List) Find(name string) (o Option, found bool) {
	if i := slices.IndexFunc(l, func(o Option) bool { return o.Name == name }); i >= 0 {
		return l[i], true
	}
	return o, false
}

// StartCPU returns the threads that --threads and --kernels ask for, which the caller closes.
func StartCPU(threads int, kernels string) (*nn.CPU, error) {
	cpu, err := nn.NewCPU(threads, kernels)
	if err != nil {
		return nil, inputerr.Errorf("--kernels or LOCKSTEP_KERNELS: %w", err)
	}
	return cpu, nil
}
