package score

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
)

// simulate scores predictions of a signal, with answers that follow it by some strength. No shares stand for a regression.
func simulate(r *rand.Rand, rows int, shares []float64, signal func() float64, strength float64) *Scores {
	target := &features.Target{Classes: make([]string, len(shares)), Shares: shares, Positive: 1}
	if shares == nil {
		target.Classes = nil
	}
	probabilities := func(z, strength float64) (p []float64) {
		total := 0.0
		for class, share := range shares {
			p = append(p, share*math.Exp(strength*z*float64(class)))
			total += p[class]
		}
		for class := range p {
			p[class] /= total
		}
		return p
	}
	tally := NewTally(target, "")
	for range rows {
		z := signal()
		if shares == nil {
			tally.Add(strength*z+r.NormFloat64()*r.ExpFloat64(), []float64{max(strength, 0.01) * z}, 1)
			continue
		}
		class, draw := 0, r.Float64()
		for _, p := range probabilities(z, strength)[:len(shares)-1] {
			if draw -= p; draw > 0 {
				class++
			}
		}
		tally.Add(float64(class), probabilities(z, max(strength, 0.3)), 1)
	}
	return tally.Scores()
}

func TestNoiseIsCalledOut(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	rareFlag := func() float64 { return float64(r.IntN(50) / 49) }
	for name, shares := range map[string][]float64{"regression": nil, "even": {0.5, 0.5}, "rare": {0.98, 0.02}, "five": {0.5, 0.2, 0.1, 0.1, 0.1}} {
		missed := 0
		for i := range 1000 {
			if !simulate(r, 20+i%300, shares, []func() float64{r.NormFloat64, rareFlag}[i%2], 0).Guessing {
				missed++
			}
		}
		if missed > 10 {
			t.Errorf("%s: %d of 1,000 tables of noise passed", name, missed)
		}
	}
}

func TestRealModelsPass(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for name, s := range map[string]*Scores{
		"weak classes":    simulate(r, 2000, []float64{0.7, 0.3}, r.NormFloat64, 0.3),
		"weak regression": simulate(r, 4000, nil, r.NormFloat64, 0.15),
		"a rare class":    simulate(r, 2000, []float64{0.999, 0.001}, r.NormFloat64, 2),
	} {
		if s.Guessing || strings.Contains(s.String(), "no better than guessing") {
			t.Errorf("%s:\n%v", name, s)
		}
	}
}

func TestAWeightCountsAsRepeatedRows(t *testing.T) {
	for _, classes := range [][]string{nil, {"a", "b"}, {"a", "b", "c"}} {
		r, target := rand.New(rand.NewPCG(3, 3)), &features.Target{Classes: classes, Shares: []float64{0.5, 0.3, 0.2}[:len(classes)], Positive: 1}
		weighted, repeated := NewTally(target, "w"), NewTally(target, "")
		for range 200 {
			answer, weight := float64(r.IntN(max(len(classes), 2))), 1+r.IntN(5)
			prediction := []float64{r.Float64(), r.Float64(), r.Float64()}[:target.Outputs()]
			weighted.Add(answer, prediction, float64(weight))
			for range weight {
				repeated.Add(answer, prediction, 1)
			}
		}
		spell := func(tally *Tally) (text string) {
			for _, l := range tally.Scores().Lines() {
				text += fmt.Sprintf("%s %.9f %.9f; ", l.Name, *l.Model, *l.Baseline)
			}
			return text
		}
		if got, want := spell(weighted), spell(repeated); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
