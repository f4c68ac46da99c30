package progress

// A Point is a loss after a step.
type Point struct {
	Step int     `json:"step"`
	Loss float64 `json:"loss"`
}

// maxPoints is about one for each pixel of a wide chart.
const maxPoints = 1000

// A curve has at most one point in each span of steps, and doubles the span
// when it grows too long. So the start of a run is kept as well as its end.
type curve struct {
	points    []Point
	doublings int
}

// A merger makes one point of two. The point before them was at step from.
type merger func(from int, a, b Point) Point

// mean is for points that are each the mean since the one before.
func mean(from int, a, b Point) Point {
	share := float64(b.Step-a.Step) / float64(b.Step-from)
	return Point{b.Step, a.Loss + share*(b.Loss-a.Loss)}
}

// lowest never loses the best validation.
func lowest(_ int, a, b Point) Point {
	if b.Loss < a.Loss {
		return b
	}
	return a
}

// add ignores a step that the curve already has.
func (c *curve) add(p Point, merge merger) {
	n := len(c.points)
	switch {
	case n > 0 && p.Step <= c.points[n-1].Step:
	case n > 1 && p.Step>>c.doublings == c.points[n-1].Step>>c.doublings: // the first point stays as it is
		c.points[n-1] = merge(c.points[n-2].Step, c.points[n-1], p)
	case n < maxPoints:
		c.points = append(c.points, p)
	default:
		before := c.points
		c.points, c.doublings = nil, c.doublings+1
		for _, p := range append(before, p) {
			c.add(p, merge)
		}
	}
}
