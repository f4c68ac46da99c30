package coordinator

import (
	"math"
	"testing"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/fixtures"
	"github.com/lockstep-train/lockstep/internal/reference"
	"github.com/lockstep-train/lockstep/internal/sample"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// prepared parses a command line and reads its table.
func prepared(t testing.TB, args ...string) (*Options, *job, *nn.CPU) {
	t.Helper()
	o, flags := NewOptions(), pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, g := range o.Groups() {
		g.Declare(flags)
	}
	check(t, flags.Parse(args))
	check(t, cli.Complete(flags))
	j, err := prepare(o, quiet)
	check(t, err)
	cpu, err := o.CPU.Start()
	check(t, err)
	t.Cleanup(cpu.Close)
	return o, j, cpu
}

func TestTutorialsFollowTheFloat64Reference(t *testing.T) {
	for _, c := range []struct {
		name, table string
		options     []string
	}{
		{"attrition", "HR_comma_sep", nil},
		{"rain", "weatherAUS", []string{"--holdout", "0.8"}}, // the reference is slow, and a fifth of the rows makes as many shards
	} {
		name, config := c.name, "../examples/"+c.name+".yaml"
		t.Run(name+" on the synthetic sample", func(t *testing.T) {
			followReference(t, "--config", config, "--target", sample.Target, "--ignore", "region")
		})
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			followReference(t, append(c.options, "--config", config, "--data", fixtures.Path(t, "raw/"+c.table+".csv.gz"))...)
		})
	}
}

// followReference takes 100 steps of full-batch gradient descent both ways, from equal weights and inputs.
func followReference(t *testing.T, args ...string) {
	o, j, cpu := prepared(t, args...)
	s, net := o.Settings, j.Members[0].Network
	state := net.NewState(net.Initialize(s.Init, s.Objective.Seed), s.Rule)

	var weights, x, targets []float64
	widen := func(to []float64, from []float32) []float64 {
		for _, v := range from {
			to = append(to, float64(v))
		}
		return to
	}
	for _, tensor := range net.Tensors() {
		for row := range tensor.Rows {
			weights = widen(weights, tensor.Row(state.Weights, row))
		}
	}
	for _, shard := range j.shards {
		x = widen(x, fixtures.Inputs(t, shard, net.Inputs()))
		for row := range shard.Len() {
			targets = widen(targets, shard.Row(row)[shard.Width()-1:])
		}
	}
	ref := reference.Network{Widths: net.Widths, Hidden: string(net.Hidden), Output: string(net.Output), Loss: string(s.Objective.Loss)}
	rate := s.Rate
	if s.Rule.Summed {
		rate *= float64(len(targets))
	}

	crew, optimizer, worst := &local{cpu: cpu, log: quiet}, nn.NewOptimizer(net, s.Rule, cpu), 0.0
	check(t, crew.gather(t.Context(), j, 0))
	for state.Step < 100 {
		sum, err := crew.sum(t.Context(), &wire.Round{Kind: wire.Train, Members: []int{0}, States: []*nn.State{state}}, func(int) {})
		check(t, err)
		rows, blocks := j.Plan.Size(state.Step)
		got, applied, err := optimizer.Apply(state, sum, rows, blocks, s.Rate)
		if check(t, err); applied {
			_, want, gradient := ref.Gradient(weights, mat.NewDense(len(targets), net.Inputs(), x), targets)
			floats.AddScaled(weights, -rate, gradient)
			worst = max(worst, math.Abs(got-want))
		}
	}
	if t.Logf("the losses differ by at most %.2g", worst); !(worst <= 1e-4) {
		t.Error("that is more than 1e-4")
	}
}
