package nn

import (
	"math"
	"slices"
)

// A Method is a rule for turning gradients into steps.
type Method string

// The methods.
const (
	SGD   Method = "sgd"
	AdamW Method = "adamw"
)

// A Rule is a method with its settings.
type Rule struct {
	Method      Method
	Momentum    float64 // SGD's momentum, or AdamW's β₁
	Beta2       float64 // AdamW only
	WeightDecay float64 // each step shrinks weights, but not biases, by rate·WeightDecay
	Summed      bool    // descend on the sum of the rows' gradients, not their mean
	Averaged    bool    // keep State.Average
}

// adamEpsilon is the usual guard against dividing by a zero second moment.
const adamEpsilon = 1e-8

const (
	// factorRate lets the input scale outpace the weights behind it, so that it does the muting.
	factorRate = 4

	// averageSpan makes the average cover about the last eighth of the steps taken, however many they are.
	averageSpan = 8
)

// State is everything that training changes.
type State struct {
	Step    int         `json:"step"` // the number of steps taken
	Weights []float32   `json:"-"`
	Moments [][]float32 `json:"-"` // SGD's velocity, or AdamW's mean and square
	Scales  Scales      `json:"scales"`

	// Average, unless nil, is a moving average of the weights. It does what lowering
	// the rate would, and at every step, so training need not know when it will end.
	Average []float32 `json:"-"`

	began int // in a replica, the step at which the moments were zero
}

// Result is the weights that training would leave now.
func (s *State) Result() []float32 {
	if len(s.Average) > 0 {
		return s.Average
	}
	return s.Weights
}

// Vectors lists, state by state, the parts that have the layout of the weights.
func Vectors(states []*State) (vectors [][]float32) {
	for _, s := range states {
		if vectors = append(append(vectors, s.Weights), s.Moments...); len(s.Average) > 0 {
			vectors = append(vectors, s.Average)
		}
	}
	return vectors
}

// Vectors counts those of a state under the rule.
func (r Rule) Vectors() int {
	return len(Vectors([]*State{(&Network{size: 1}).NewState([]float32{0}, r)}))
}

// Advance is [Optimizer.Apply] for the step and the scales alone, when the vectors are kept elsewhere.
func (s *State) Advance(sum *Sum, rows, blocks int) (loss float64, applied bool, err error) {
	loss = float64(sum.Loss()[0]) / (float64(rows) * float64(s.Scales.factor(len(s.Scales)-1)))
	if fits, err := s.Scales.adapt(sum.Peaks, blocks); !fits {
		return 0, false, err
	}
	s.Step++
	return loss, true, nil
}

// NewState returns the state before the first step.
func (n *Network) NewState(weights []float32, rule Rule) *State {
	s := &State{Weights: weights, Moments: [][]float32{NewVector[float32](n.size)}, Scales: make(Scales, n.Quantities())}
	if rule.Averaged {
		s.Average = slices.Clone(weights)
	}
	if rule.Method == AdamW {
		s.Moments = append(s.Moments, NewVector[float32](n.size))
	}
	return s
}

// Set makes s a copy of other, in the memory that s already has.
func (s *State) Set(other *State) {
	s.Step, s.Weights, s.Scales = other.Step, append(s.Weights[:0], other.Weights...), append(s.Scales[:0], other.Scales...)
	s.Average = append(s.Average[:0], other.Average...)
	s.Moments = slices.Grow(s.Moments[:0], len(other.Moments))[:len(other.Moments)]
	for i, moment := range other.Moments {
		s.Moments[i] = append(s.Moments[i][:0], moment...)
	}
}

// An Optimizer applies sums to a state.
type Optimizer struct {
	net    *Network
	cpu    *CPU
	rule   Rule
	pieces []piece
	job    func(thread, piece int)

	// The update in progress.
	state               *State
	sum                 *Sum
	scales              []float32 // from each quantity's integers to its gradient
	rate, keep, epsilon float32
}

// A piece is one thread's turn at updating a tensor.
type piece struct{ quantity, start, end int }

// pieceSize is some microseconds of work, enough to be worth handing to a thread.
const pieceSize = 1 << 14

// NewOptimizer returns an optimizer for states made with the rule.
func NewOptimizer(net *Network, rule Rule, cpu *CPU) *Optimizer {
	o := &Optimizer{net: net, cpu: cpu, rule: rule, scales: make([]float32, net.Quantities())}
	o.job = o.update
	for i, t := range net.Tensors() {
		for start := t.Offset; start < t.end(); start += pieceSize {
			o.pieces = append(o.pieces, piece{i, start, min(start+pieceSize, t.end())})
		}
	}
	return o
}

// Apply takes one step on the sum of all of a step's blocks, which were
// computed from this state, and returns their mean loss.
//
// If the sum was rounded on unsuitable scales, Apply only corrects them and
// returns false: compute the step again. It returns ErrDiverged, and leaves the
// weights alone, if the sum is not finite.
func (o *Optimizer) Apply(state *State, sum *Sum, rows, blocks int, rate float64) (loss float64, applied bool, err error) {
	divisor := float64(rows)
	if o.rule.Summed {
		divisor = 1
	}
	for i := range o.scales {
		o.scales[i] = float32(1 / (divisor * float64(state.Scales.factor(i))))
	}
	if loss, applied, err = state.Advance(sum, rows, blocks); !applied {
		return 0, false, err
	}

	o.state, o.sum = state, sum
	o.rate, o.keep = float32(rate), float32(1-float64(rate*o.rule.WeightDecay))
	if o.rule.Method == AdamW {
		correction := math.Sqrt(1 - power(o.rule.Beta2, state.Step-state.began))
		o.rate = float32(rate * correction / (1 - power(o.rule.Momentum, state.Step-state.began)))
		o.epsilon = float32(adamEpsilon * correction)
	}
	if o.net.size > pieceSize {
		o.cpu.team.Run(len(o.pieces), o.job)
	} else {
		for i := range o.pieces {
			o.update(0, i)
		}
	}
	return loss, true, nil
}

func (o *Optimizer) update(_, i int) {
	p, k, moments := o.pieces[i], o.cpu.kernels, o.state.Moments
	rate, keep := o.rate, o.keep
	switch o.net.tensors[p.quantity].Role {
	case Bias:
		keep = 1
	case Factor:
		rate, keep = factorRate*rate, 1
	case Weight:
	}
	vectors, weights, sum := (p.end-p.start)/lanes, o.state.Weights[p.start:], o.sum.Values[p.start:]
	if o.rule.Method == AdamW {
		k.AdamW(vectors, weights, sum, o.scales[p.quantity], rate, keep,
			moments[0][p.start:], float32(1-o.rule.Momentum), moments[1][p.start:], float32(1-o.rule.Beta2), o.epsilon)
	} else {
		k.SGD(vectors, weights, sum, o.scales[p.quantity], rate, keep, moments[0][p.start:], float32(o.rule.Momentum))
	}
	if o.rule.Averaged {
		k.Average(vectors, weights, o.state.Average[p.start:], averageShare(o.state.Step-o.state.began))
	}
}

// averageShare is how far an average moves towards the weights that follow some steps.
func averageShare(steps int) float32 { return averageSpan / float32(steps-1+averageSpan) }

// power is x^n by squaring, for math.Pow is not the same on every CPU.
func power(x float64, n int) float64 {
	result := 1.0
	for ; n > 0; n /= 2 {
		if n%2 == 1 {
			result = float64(result * x)
		}
		x *= x
	}
	return result
}
