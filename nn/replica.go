package nn

import (
	"math"
	"math/bits"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// A replica is a seat's room for taking steps by itself.
type replica struct {
	state *State
	sum   *Sum
}

// leastPeak, 2^-6, is claimed for any smaller move, which is then still rounded about as finely as
// a weight is. So no round, with all its steps, is repeated only because the weights moved little.
const leastPeak = (127 - 6) << 23

// Wander takes a step at each rate from a state's weights, with moments that start at zero, and
// adds to sum how far each weight has fallen, and the mean loss. To an [Optimizer] that is one
// block of one row, so descending on several replicas' at a rate of 1 averages them.
// Under a rule that averages, the fall is to the mean of the weights along the way, which is far less noisy.
//
// blocks gives those of a step. Wander gives up, leaving sum alone, if it reports false.
func (s *Seat) Wander(sum *Sum, from *State, rates []float64, blocks func(step int) ([]Block, bool)) {
	if s.replica.state == nil {
		s.replica = replica{s.NewState(kernel.Aligned(s.size), s.Rule), s.NewSum()}
	}
	state, lossSum, allRows := s.replica.state, 0.0, 0
	copy(state.Weights, from.Weights)
	copy(state.Average, from.Weights)
	clear(state.Scales)
	for _, moment := range state.Moments {
		clear(moment)
	}
	state.began, state.span = from.Step, 1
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
			s.Engine().Gradient(s.replica.sum, state, step)
			if loss, applied, err = s.Optimizer(s.Rule).Apply(state, s.replica.sum, rows, len(step), rate); err != nil {
				sum.Peaks[0] = infinity
				return
			}
			lossSum += float64(loss * float64(rows))
		}
		allRows += rows
	}

	for q, t := range s.tensors {
		scale, peak, result := from.Scales.factor(q), max(sum.Peaks[q], leastPeak), state.Result()
		for i := t.Offset; i < t.end(); i++ {
			peak = max(peak, kernel.RoundAndAdd(&sum.Values[i], from.Weights[i]-result[i], scale))
		}
		sum.Peaks[q] = peak
	}
	q, loss := len(s.tensors), float32(lossSum/math.Max(float64(allRows), 1))
	sum.Peaks[q] = max(sum.Peaks[q], leastPeak, kernel.RoundAndAdd(&sum.Values[s.size], loss, from.Scales.factor(q)))
}

func countRows(blocks []Block) (rows int) {
	for _, b := range blocks {
		rows += len(b.Rows)
	}
	return rows
}

// SuitReplicas sets the scales for sums from Wander whose moves and losses are below 32, as nearly all are.
func (s Scales) SuitReplicas(replicas int) {
	for i := range s {
		s[i] = 25 - int32(bits.Len(uint(replicas-1)))
	}
}
