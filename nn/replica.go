package nn

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// leastPeak, 2^-6, is claimed for any smaller move, which is then still rounded about as finely as
// a weight is. So no round, with all its steps, is repeated only because the weights moved little.
const leastPeak = (127 - 6) << 23

// LocalSteps takes a step at each rate from a state's weights, with moments that start at zero, and
// adds to sum each weight's delta, its start less its end, and the mean loss, for [Network.OuterStep].
// Under a rule that averages, the end is the average, which is less noisy than the last weights.
//
// blocks gives those of a step. LocalSteps gives up, leaving sum alone, if it reports false.
// If a step diverges, it only makes one of the peaks infinite.
func (t *Trainer) LocalSteps(sum *Sum, from *State, rates []float64, blocks func(step int) ([]Block, bool)) {
	if t.localState == nil {
		t.localState, t.localSum = t.NewState(kernel.Aligned(t.size), t.Rule), t.NewSum()
	}
	state, lossSum, allRows := t.localState, 0.0, 0
	copy(state.Weights, from.Weights)
	copy(state.Average, from.Weights)
	clear(state.Scales)
	for _, moment := range state.Moments {
		clear(moment)
	}
	state.began = from.Step
	for i, rate := range rates {
		step, wanted := blocks(from.Step + i)
		if !wanted {
			return
		}
		rows := countRows(step)
		state.Step = from.Step + i
		for applied := rows == 0; !applied; {
			var loss float64
			var err error
			t.Engine().Gradient(t.localSum, state, step)
			if loss, applied, err = t.Optimizer().Apply(state, t.localSum, rows, len(step), rate); err != nil {
				sum.Peaks[0] = infinity
				return
			}
			lossSum += float64(loss * float64(rows))
		}
		allRows += rows
	}

	for q, tensor := range t.tensors {
		scale, peak, result := from.Scales.factor(q), max(sum.Peaks[q], leastPeak), state.Result()
		for i := tensor.Offset; i < tensor.end(); i++ {
			peak = max(peak, kernel.RoundAndAdd(&sum.Values[i], from.Weights[i]-result[i], scale))
		}
		sum.Peaks[q] = peak
	}
	q, loss := len(t.tensors), float32(lossSum/math.Max(float64(allRows), 1))
	sum.Peaks[q] = max(sum.Peaks[q], leastPeak, kernel.RoundAndAdd(&sum.Values[t.size], loss, from.Scales.factor(q)))
}

// An Outer step ends a round of replicas. It is SGD on the mean of their deltas, so a rate of 1 without momentum averages them.
type Outer struct {
	Round          int // counted from 0
	Rate, Momentum float64
}

// OuterStep is [Optimizer.Apply] for all replicas' sum from [Trainer.LocalSteps], but leaves the step to the caller. The state's
// one moment is the velocity. Its average follows the replicas' mean, and not the weights, which may overshoot that.
func (n *Network) OuterStep(state *State, sum *Sum, replicas int, o Outer) (loss float64, applied bool, err error) {
	scales, step := slices.Clone(state.Scales), state.Step
	if loss, applied, err = state.Advance(sum, replicas, replicas); !applied {
		return 0, false, err
	}
	state.Step = step
	rate, momentum, share := float32(o.Rate), float32(o.Momentum), averageShare(o.Round+1)
	if o.Round == 0 { // that delta is far the largest, and says little of the next
		rate = min(rate, 1)
	}
	for q, t := range n.tensors {
		scale := float32(1 / (float64(replicas) * float64(scales.factor(q))))
		for i := t.Offset; i < t.end(); i++ { // each product is converted, so that no CPU fuses it
			delta := float32(float32(sum.Values[i]) * scale)
			if len(state.Average) > 0 {
				state.Average[i] += float32(share * (state.Weights[i] - delta - state.Average[i]))
			}
			velocity := float32(momentum*state.Moments[0][i]) + delta
			if state.Weights[i] -= float32(rate * velocity); o.Round > 0 {
				state.Moments[0][i] = velocity
			}
		}
	}
	return loss, true, nil
}

func countRows(blocks []Block) (rows int) {
	for _, b := range blocks {
		rows += len(b.Rows)
	}
	return rows
}

// SuitReplicas sets the scales for sums from LocalSteps whose moves and losses are below 32, as nearly all are.
func (s Scales) SuitReplicas(replicas int) {
	for i := range s {
		s[i] = 25 - int32(bits.Len(uint(replicas-1)))
	}
}
