package ensemble

import (
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/nn"
)

// Weights add Bias and each member's logits times its weight, which is 0 for one that is left out.
// For classes the weights need not sum to 1: that and the bias are the calibration.
type Weights struct {
	Members []float64 `json:"weights"`
	Bias    []float64 `json:"bias,omitempty"`
}

// Even returns the weights that need no rows.
func Even(networks int) Weights {
	return Weights{Members: slices.Repeat([]float64{1 / float64(networks)}, networks)}
}

// The variances of what Fit expects before it has seen a row. They keep a few
// rows from moving it far from even weights, and are nothing against thousands.
const (
	shareVariance     = 3    // of the logarithm of a network's share
	sharpnessVariance = 0.1  // of the logarithm of the weights' sum, above 0
	softnessVariance  = 1    // and below it, since networks are more often too sure than too shy
	shiftVariance     = 0.05 // of a class's bias
)

// leastShare of an even one is what a network must earn to be worth its refit, and its time in every prediction.
const leastShare = 0.3

// Fit returns the likeliest weights of the networks that have these logits, and its loss.
func (r *Rows) Fit(logits [][]float32) (Weights, float64) {
	weights, shift := r.descend(logits)
	total := 0.0
	for _, weight := range weights {
		total += weight
	}
	var kept []int
	var keptLogits [][]float32
	for m, weight := range weights {
		if weight*float64(len(weights)) >= leastShare*total {
			kept, keptLogits = append(kept, m), append(keptLogits, logits[m])
		}
	}
	if len(kept) < len(logits) {
		weights, shift = r.descend(keptLogits)
	}
	b := Weights{Members: make([]float64, len(logits)), Bias: r.bias(weights, shift)}
	for i, m := range kept {
		b.Members[m] = weights[i]
	}
	return b, r.evaluate(keptLogits, weights, shift, nil)
}

// descend runs Adam on the logarithms of the shares, that of the sharpness, and the shifts.
func (r *Rows) descend(logits [][]float32) (weights, shift []float64) {
	const steps, rate = 60, 0.25
	n := len(logits)
	x := make([]float64, n+1+r.width)
	weights, shift = make([]float64, n), x[n+1:]
	shares, slopes := make([]float64, n), make([]float64, n+r.width)
	gradient, mean, square := make([]float64, len(x)), make([]float64, len(x)), make([]float64, len(x))
	for step := 0; ; step++ {
		total := 0.0
		for m := range shares {
			shares[m] = exact.Exp(x[m])
			total += shares[m]
		}
		for m := range shares {
			shares[m] /= total
			weights[m] = shares[m] * exact.Exp(x[n])
		}
		if step == steps {
			return weights, shift
		}

		loss, evidence, free := r.evaluate(logits, weights, shift, slopes), r.effective, len(x)
		if r.output == nn.Linear { // the errors' own variance says how much a row tells, and a regression needs no calibration
			evidence, free = evidence/max(2*loss, 1e-30), n
		}
		whole := 0.0
		for m, weight := range weights {
			whole += float64(weight * slopes[m])
		}
		for m, weight := range weights {
			gradient[m] = float64(evidence*(float64(weight*slopes[m])-float64(shares[m]*whole))) + float64(x[m]/shareVariance)
		}
		gradient[n] = float64(evidence*whole) + float64(max(x[n], 0)/sharpnessVariance) + float64(min(x[n], 0)/softnessVariance)
		for i := range shift {
			gradient[n+1+i] = float64(evidence*slopes[n+i]) + float64(shift[i]/shiftVariance)
		}

		pace := rate * float64(steps-step) / steps
		for i, g := range gradient[:free] {
			mean[i] += (g - mean[i]) / float64(min(step+1, 3))
			square[i] += (float64(g*g) - square[i]) / float64(min(step+1, 10))
			x[i] -= pace * mean[i] / (math.Sqrt(square[i]) + 1e-3)
		}
	}
}
