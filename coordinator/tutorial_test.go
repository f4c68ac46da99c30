package coordinator

import (
	"math"
	"os"
	"testing"

	"go.yaml.in/yaml/v3"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/lockstep-train/lockstep/internal/data/sample"
	"github.com/lockstep-train/lockstep/internal/fixtures"
	"github.com/lockstep-train/lockstep/internal/reference"
)

// example returns the options of a file in examples/.
func example(t *testing.T, name string) map[string]any {
	text, err := os.ReadFile("../examples/" + name + ".yaml")
	check(t, err)
	var params map[string]any
	check(t, yaml.Unmarshal(text, &params))
	return params
}

func TestTutorialsFollowTheFloat64Reference(t *testing.T) {
	for _, c := range []struct {
		name, table string
		holdout     float64
	}{
		{"attrition", "HR_comma_sep", 0.2},
		{"rain", "weatherAUS", 0.8}, // the reference is slow, and a fifth of the rows makes as many shards
	} {
		t.Run(c.name+" on the synthetic sample", func(t *testing.T) {
			params := example(t, c.name)
			params["target"], params["ignore"] = sample.Target, "region"
			followReference(t, Options{Params: params})
		})
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			params := example(t, c.name)
			params["holdout"] = c.holdout
			followReference(t, Options{Data: fixtures.Path(t, "raw/"+c.table+".csv.gz"), Params: params})
		})
	}
}

// followReference takes 100 steps of full-batch gradient descent both ways, from equal weights and inputs.
func followReference(t *testing.T, o Options) {
	r, _ := prepared(t, o, nil)
	exchange := r.stepByStep()
	j, fits := r.job, r.newTraining(exchange).Fits()
	s, net, state := j.Settings, j.Members[0].Network, fits[0].State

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
	for _, shard := range j.Shards {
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

	worst := 0.0
	for state.Step < 100 {
		outcomes, err := exchange.Step(t.Context(), fits)
		if check(t, err); outcomes[0].Applied {
			_, want, gradient := ref.Gradient(weights, mat.NewDense(len(targets), net.Inputs(), x), targets)
			floats.AddScaled(weights, -rate, gradient)
			worst = max(worst, math.Abs(outcomes[0].Loss-want))
		}
	}
	if t.Logf("the losses differ by at most %.2g", worst); !(worst <= 1e-4) {
		t.Error("that is more than 1e-4")
	}
}
