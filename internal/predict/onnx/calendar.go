package onnx

import "github.com/lockstep-train/lockstep/internal/data/features"

// The lengths of the Gregorian calendar's cycles, in days. Counted from the year 1, each has its leap day last.
const (
	year          = 365
	fourYears     = 4*year + 1
	century       = 25*fourYears - 1
	fourCenturies = 4*century + 1

	before1970 = 719_162 // days since the year 1 began
)

// part takes a part from seconds since 1970. Whole numbers of this size are exact in float64.
func (g *graph) part(p features.Part, x string) string {
	const hour, day = 60 * 60, 24 * 60 * 60
	plus := func(x string, n float64) string { return g.do("Add", x, g.double(n)) }
	over := func(x string, n float64) string { return g.do("Div", x, g.double(n)) }
	whole := func(x string, n float64) string { return g.do("Floor", over(x, n)) }
	less := func(x, times string, n float64) string { return g.do("Sub", x, g.do("Mul", times, g.double(n))) }
	within := func(x string, n float64) string { return less(x, whole(x, n), n) }
	// The last of four periods is a day longer, and that day does not start a fifth.
	withinQuarter := func(x string, n float64) string { return less(x, g.do("Min", whole(x, n), g.double(3)), n) }

	switch p {
	case "":
		return x
	case features.DayOfYear:
		days := within(plus(whole(x, day), before1970), fourCenturies)
		return plus(withinQuarter(within(withinQuarter(days, century), fourYears), year), 1)
	case features.Weekday:
		return within(plus(whole(x, day), 3), 7) // 1970 began on a Thursday
	case features.Hour:
		return over(within(x, day), hour)
	}
	return over(x, day)
}
