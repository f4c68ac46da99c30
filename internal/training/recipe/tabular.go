package recipe

import (
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/nn"
)

// A preset is one way to train a member. No one way suits every table, so the
// members differ, and the validation rows decide how much each one counts.
type preset struct {
	activation                       nn.Activation
	depth, width                     int
	rate, weightDecay, dropout, gain float64
}

// The presets, from the freest to the most restrained.
var (
	broad   = preset{nn.SiLU, 3, 256, 0.006, 0.1, 0.05, 1}
	smooth  = preset{nn.SiLU, 2, 128, 0.01, 0.1, 0, 0.3}
	angular = preset{nn.ReLU, 3, 128, 0.004, 0.1, 0, 1}
	deep    = preset{nn.SiLU, 3, 128, 0.012, 0.1, 0.05, 1}
	sharp   = preset{nn.ELU, 3, 128, 0.006, 0.1, 0.05, 3}
	fluid   = preset{nn.SiLU, 3, 128, 0.01, 0.2, 0.1, 0}
	bare    = preset{nn.SiLU, 2, 128, 0.01, 0.3, 0.3, 0}
	soft    = preset{nn.ReLU, 2, 128, 0.01, 0.5, 0.3, 0.3}
	steady  = preset{nn.SiLU, 2, 128, 0.006, 1, 0.1, 2}
	firm    = preset{nn.ReLU, 2, 128, 0.01, 1, 0.2, 2}
	narrow  = preset{nn.ELU, 3, 64, 0.02, 0.3, 0.1, 1}
	strict  = preset{nn.SiLU, 2, 128, 0.01, 1, 0.4, 1}
)

// presets gives the members. Many rows need size more than restraint, and of
// fewer rows those of two classes, which tell at most one bit each, need the most.
func presets(t Table) []preset {
	switch {
	case t.Rows >= 200_000:
		return []preset{broad, soft}
	case t.Rows >= 50_000:
		return []preset{deep, sharp, smooth, soft}
	case t.Classes == 0:
		return []preset{sharp, angular, steady, soft}
	case t.Classes == 2:
		return []preset{sharp, smooth, firm, strict, narrow, fluid}
	}
	return []preset{deep, sharp, smooth, bare}
}

// preset returns the member's. A start's network is of the preset that has its shape, if any has.
func (s *Settings) preset(t Table) preset {
	if s.Start != nil {
		n := s.Start.Networks[s.member]
		for _, p := range []preset{broad, smooth, angular, deep, sharp, fluid, bare, soft, steady, firm, narrow, strict} {
			if p.activation == n.Hidden && slices.Equal(p.hidden(), hidden(n)) && float32(p.gain) == n.Embedding.Gain {
				return p
			}
		}
	}
	all := presets(t)
	return all[s.member%len(all)]
}

func (p preset) hidden() []int { return slices.Repeat([]int{p.width}, p.depth) }

func tabular(t Table, p preset) recipe {
	r := p.recipe(t, 47, 6)
	r.members = len(presets(t))
	r.epochs, r.leastSteps = length(t, 6000, 1000)
	// Training again pays if validation took a real share of the rows, or the latest ones.
	r.refit = 15*t.Validation > t.Rows || t.Ordered
	return r
}

func quick(t Table) recipe {
	r := preset{nn.SiLU, 2, 64, 0.02, 0.1, 0, 1}.recipe(t, 31, 3)
	r.members = 1
	r.epochs, r.leastSteps = length(t, 1000, 300)
	return r
}

// recipe takes the most bins and units of a number's embedding. With the number itself, those bins fill whole vectors.
func (p preset) recipe(t Table, bins, units int) recipe {
	r := recipe{
		scale: "robust", impute: "median", missingFlags: true, bins: bins, embedding: units, gain: p.gain, inputScale: true,
		activation: p.activation, hidden: p.hidden(), schedule: "warm", average: true,
		batch: 256, rate: p.rate, beta2: 0.95, dropout: p.dropout, weightDecay: p.weightDecay,
	}
	// Embeddings must not dwarf the hidden layers.
	switch {
	case t.Numbers > 512:
		r.bins = 0
	case t.Numbers > 192:
		r.bins, r.embedding = 15, 2
	case t.Numbers > 64:
		r.bins, r.embedding = 31, 3
	}
	r.thresholds = (r.bins + 1) / 6 // a third of the bins at most
	// The batch doubles each time the table grows fourfold, as the gradient's noise allows.
	for size := 50_000; size <= t.Rows && r.batch < 8192; size *= 4 {
		r.batch *= 2
	}
	if t.Rows < 2000 {
		r.batch /= 2
	}
	return r
}

// length bounds a search, so that the rows that it sees grow with the square root of the
// table's. With no validation to stop it, a run must end before it has learned the rows by heart.
func length(t Table, perRoot float64, steps int) (epochs, leastSteps int) {
	epochs = int(math.Ceil(perRoot / math.Sqrt(float64(t.Rows))))
	if t.Validation == 0 {
		return min(epochs, 10), warmSteps / 2
	}
	return epochs, steps
}

// validationShare is a tenth of a table of middling size, and of a large one enough to tell losses
// apart. It rises to a third where rows are few, or few are outside the commonest class.
func validationShare(counts []int, kept float64) float64 {
	const (
		tooFew  = 12      // to spare any
		telling = 100     // the rows wanted, outside the commonest class
		logits  = 1 << 21 // bounds the coordinator's time on each validation
	)
	all := 0
	for _, count := range counts {
		all += count
	}
	rows, wanted := int(kept*float64(all)), 2*telling
	if len(counts) > 1 {
		wanted = telling * all / max(all-slices.Max(counts), 1)
	}
	if rows < tooFew {
		return 0
	}
	usual := min(rows/10, max(5000, rows/50), 50_000)
	return float64(min(max(usual, wanted), rows/3, logits/len(counts))) / float64(rows)
}
