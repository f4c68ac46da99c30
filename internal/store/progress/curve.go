package progress

import (
	"maps"
	"math/bits"
	"slices"
)

// A Point is a loss after a step.
type Point struct {
	Step int     `json:"step"`
	Loss float64 `json:"loss"`
}

// spansPerDoubling keeps a curve within 1,000 points for any number of steps, and its start as clear as its end.
const spansPerDoubling = 32

// spanEnd returns the last step of the span that a step is in. A curve has one point for each span.
func spanEnd(step int) int {
	length := 1 << bits.Len(uint(max(step-1, 0)/(2*spansPerDoubling)))
	return (step + length - 1) / length * length
}

// A curve merges the losses of all networks by their own steps, so it is the same in whatever order they are trained.
type curve struct {
	spans   map[int]span // by their last step
	reached map[int]int  // by network
}

type span struct {
	Point
	steps int // of all networks, behind its loss
}

// A merger adds a network's loss over some steps to a span.
type merger func(s span, p Point, steps int) span

func mean(s span, p Point, steps int) span {
	return span{Point{max(s.Step, p.Step), s.Loss + (p.Loss-s.Loss)*float64(steps)/float64(s.steps+steps)}, s.steps + steps}
}

// lowest never loses the best validation.
func lowest(s span, p Point, steps int) span {
	if s.steps == 0 || p.Loss < s.Loss {
		return span{p, steps}
	}
	return s
}

// add ignores a step that the curve already has. One that is taken again, after a failure, has the same loss.
func (c *curve) add(network int, p Point, merge merger) {
	if c.spans == nil {
		c.spans, c.reached = map[int]span{}, map[int]int{}
	}
	from, known := c.reached[network]
	if end := spanEnd(p.Step); !known || p.Step > from {
		c.spans[end], c.reached[network] = merge(c.spans[end], p, max(min(p.Step-from, end/spansPerDoubling), 1)), p.Step
	}
}

// points never returns nil, so that an empty list is one in JSON too.
func (c *curve) points() []Point {
	points := []Point{}
	for _, end := range slices.Sorted(maps.Keys(c.spans)) {
		points = append(points, c.spans[end].Point)
	}
	return points
}
