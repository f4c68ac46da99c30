package course

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/lockstep-train/lockstep/internal/blend"
	"github.com/lockstep-train/lockstep/internal/recipe"
	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

const validationRows = 100

// scripted returns a course of 10 steps an epoch and 200 epochs, in which every validation row's target is 0.
func scripted(t *testing.T, members int, refit bool) *Course {
	net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{1, 1}, Hidden: nn.ReLU, Output: nn.Linear})
	s := &recipe.Settings{Epochs: 200, SyncEvery: 1, Refit: refit, Schedule: "constant", Rate: 1, Rule: nn.Rule{Method: nn.SGD}, Init: nn.Init{Weights: nn.Zero, Biases: nn.Zero}}
	s.Members = slices.Repeat([]*recipe.Settings{s}, members)
	run := &wire.Run{Plan: shard.NewPlan(1000, validationRows, 100, 1), Members: slices.Repeat([]nn.Member{{Network: net, Objective: nn.Objective{Loss: nn.SquaredError}, Rule: s.Rule}}, members)}
	cpu, _ := nn.NewCPU(2, "")
	t.Cleanup(cpu.Close)
	c, err := New(run, s, blend.NewRows(nn.Linear, 1, make([]float32, validationRows), slices.Repeat([]float32{1}, validationRows)), cpu)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// play answers each round. A step adds 1 to a member's only weight, which so tells
// the steps behind it, and miss says how wrong a member is with such a weight.
func play(c *Course, miss func(member int, steps float64) float64) error {
	sum, taken := c.run.NewSum(), 0
	for round := c.Next(); round != nil; round = c.Next() {
		clear(sum.Values[:cap(sum.Values)])
		for i, part := range c.run.Divide(nil, sum, round) {
			if round.Kind != wire.Validate {
				rows, _ := c.run.PlanOf(round).Size(round.Step())
				part.Values[0] = int32(-rows)
				continue
			}
			for row := range validationRows {
				wire.Floats(part)[row] = float32(miss(round.Members[i], math.Round(float64(round.States[i].Weights[0]))))
			}
		}
		report, err := c.Apply(sum)
		if taken += min(report.Rows, 1); err != nil {
			return err
		}
		if step, steps := c.Progress(); step != taken || step > steps || c.Step() != taken {
			return errors.New("the count of steps is wrong")
		}
	}
	return nil
}

func TestMembersStopApartAndTheChosenAreRefitted(t *testing.T) {
	misses := func(member int, steps float64) float64 {
		return []float64{1 + math.Abs(steps-200)/100, 1 + 50/steps, 9, 3 + 1000/steps}[member] // overfits, never stops gaining, is useless, lags
	}
	for _, refit := range []bool{false, true} {
		c := scripted(t, 4, refit)
		if err := play(c, misses); err != nil {
			t.Fatal(err)
		}
		got := c.Summary().Members
		if got[0].BestStep != 200 || got[0].LastStep != 200+leastPatience+100 || got[1].BestStep != 2000 || got[2].LastStep > 200 || got[2].Weight != 0 || got[3].LastStep != 500 {
			t.Errorf("got %+v", got)
		}
		networks, passes := c.Networks(), map[bool]float64{false: 1, true: 1.1}[refit]
		if len(networks) != 2 {
			t.Fatalf("%d networks", len(networks))
		}
		for m, n := range networks {
			if want := passes * float64(got[m].BestStep) * got[m].Weight; math.Abs(float64(n.Weights[0])/want-1) > 1e-4 {
				t.Errorf("refit %t: network %d has the weight %g, want %g", refit, m, n.Weights[0], want)
			}
		}
		if want := map[bool]int{false: 200_000, true: 420_000}[refit]; c.Rows() != want {
			t.Errorf("refit %t: %d rows, want %d", refit, c.Rows(), want)
		}
	}
}

// continued is a course from two networks whose members' weights begin at 1000, so that a weight tells the steps since.
func continued(t *testing.T, refit bool) *Course {
	c := scripted(t, 2, refit)
	start := nn.Trained{Network: c.run.Members[0].Network, Weights: make([]float32, c.run.Members[0].Size())}
	start.Weights[0] = 500
	c.settings.Start = &recipe.Start{Model: &model.Model{Networks: []nn.Trained{start, start}}}
	for m, member := range c.Members {
		member.State = c.first(m, 0)
	}
	return c
}

func TestAMembersStartIsACandidate(t *testing.T) {
	c := continued(t, false)
	err := play(c, func(member int, weight float64) float64 {
		return []float64{1 + (weight - 1000), 1 + math.Abs(weight-1100)/100}[member] // one only loses, and the other gains for 100 steps
	})
	s := c.Summary()
	if err != nil || s.KeptStart || math.Abs(*s.StartLoss-1.5*1.5/2) > 1e-9 || s.Members[0].BestStep != 0 || s.Members[1].BestStep != 100 || !c.Sound() {
		t.Fatalf("got %+v (%v)", s, err)
	}
	for m, n := range c.Networks() {
		if want := float64(1000+s.Members[m].BestStep) * s.Members[m].Weight; math.Abs(float64(n.Weights[0])/want-1) > 1e-4 {
			t.Errorf("network %d has the weight %g, want %g", m, n.Weights[0], want)
		}
	}
}

func TestAStartWhoseErrorsCancelBeatsBetterMembers(t *testing.T) {
	c := continued(t, true)
	err := play(c, func(member int, weight float64) float64 {
		if weight == 1000 {
			return []float64{2, -2}[member]
		}
		return 1
	})
	if s := c.Summary(); err != nil || !s.KeptStart || s.Loss != 0 || c.Step() != c.Searched || c.Networks()[1].Weights[0] != 500 {
		t.Errorf("got %+v (%v)", s, err)
	}
}

func TestADivergingMemberIsLeftOut(t *testing.T) {
	c := scripted(t, 3, true)
	err := play(c, func(member int, steps float64) float64 {
		if member == 1 { // it leads until then
			return 1 / max(100-steps, 0)
		}
		return 1
	})
	if got := c.Summary().Members; err != nil || !got[1].Diverged || got[1].Weight != 0 || math.Abs(got[0].Weight-0.5) > 1e-9 || len(c.Networks()) != 2 || !c.Sound() {
		t.Errorf("got %+v (%v)", got, err)
	}
}

func TestWhenEveryMemberDivergesOnlyAStartIsLeft(t *testing.T) {
	if err := play(scripted(t, 2, true), func(int, float64) float64 { return math.Inf(1) }); !errors.Is(err, nn.ErrDiverged) {
		t.Errorf("got %v", err)
	}
	c := continued(t, false)
	if err := play(c, func(_ int, weight float64) float64 { return 1 / max(1030-weight, 0) }); err != nil || !c.KeptStart || c.Networks()[0].Weights[0] != 500 || !c.Sound() {
		t.Errorf("got %+v (%v)", c.Summary(), err)
	}
}
