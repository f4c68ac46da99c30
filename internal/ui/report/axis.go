package report

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// An axis covers its chart's points and the range From to To, widened to round numbers.
type axis struct {
	Label    string
	From, To float64 // NaN for the points' alone
	Percent  bool
	Whole    bool // it has no ticks between whole numbers
	Log      bool
}

func fitted(label string) axis { return axis{Label: label, From: math.NaN(), To: math.NaN()} }
func shares(label string) axis { return axis{Label: label, To: 1, Percent: true} }

// configure gives an axis of the plot, which has the range of its points, its final range and its ticks.
// The library's own ticks leave the ends bare, and spell 200,000 as 2e+05.
func (a axis) configure(p *plot.Axis) {
	if !a.Log && a.From == a.From {
		p.Min, p.Max = min(p.Min, a.From), max(p.Max, a.To)
	}
	if p.Min > p.Max { // there are no points
		p.Min, p.Max = 1, 1
	}
	var ticks plot.ConstantTicks
	if a.Log {
		p.Scale, ticks = plot.LogScale{}, logTicks(p.Min, p.Max)
	} else {
		ticks = a.ticks(p.Min, p.Max)
	}
	p.Min, p.Max, p.Tick.Marker, p.Label.Text = ticks[0].Value, ticks[len(ticks)-1].Value, ticks, a.Label
}

// roundStep returns the least of 1, 2 and 5 times a power of ten that is at least x.
func roundStep(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= x*(1-1e-9) {
			return factor * power
		}
	}
	return 10 * power
}

func (a axis) ticks(from, to float64) (ticks []plot.Tick) {
	size := max(math.Abs(from), math.Abs(to))
	if to-from <= 1e-14*size+1e-300 { // float64 could not count the steps
		to = from + max(size/10, 1)
	}
	intervals := 6.0
	if size > 100*(to-from) || size >= 1e12 || size < 1e-3 { // the labels are long
		intervals = 2.5
	}
	step := roundStep((to - from) / intervals)
	if a.Whole {
		step = max(step, 1)
	}
	first, last := math.Floor(from/step+1e-9), math.Ceil(to/step-1e-9)
	for i := range max(int(last-first), 1) + 1 {
		x := (first + float64(i)) * step
		label := tickLabel(x, step)
		if a.Percent {
			label = tickLabel(100*x, 100*step) + "%"
		}
		ticks = append(ticks, plot.Tick{Value: x, Label: label})
	}
	return ticks
}

// logTicks are powers of ten, with round numbers between them if they are few.
func logTicks(from, to float64) (ticks []plot.Tick) {
	first, last := int(math.Floor(math.Log10(from))), int(math.Floor(math.Log10(to)))+1
	factors, stride := []float64{1}, 1+(last-first)/7
	if to < 40*from {
		factors = []float64{1, 2, 5}
	} else if last-first <= 3 {
		factors = []float64{1, 3}
	}
	for power := first; ; power += stride {
		for _, factor := range factors {
			x := factor * math.Pow10(power)
			if x <= from {
				ticks = nil
			}
			ticks = append(ticks, plot.Tick{Value: x, Label: tickLabel(x, x)})
			if x >= to && len(ticks) > 1 {
				return ticks
			}
		}
	}
}

// tickLabel spells x with the digits that tell it from its neighbours, a step away.
func tickLabel(x, step float64) string {
	switch {
	case x == 0:
		return "0"
	case step < 1e-5 || math.Abs(x) >= 1e12:
		return strconv.FormatFloat(x, 'g', 2+int(math.Log10(math.Abs(x)/step)), 64)
	}
	suffix := ""
	for _, next := range []string{"k", "M", "B"} {
		if step >= 1000 || step >= 100 && suffix != "" && math.Abs(x) >= 1000 {
			x, step, suffix = x/1000, step/1000, next
		}
	}
	return decimal(x, max(0, -int(math.Floor(math.Log10(step)+1e-9)))) + suffix
}
