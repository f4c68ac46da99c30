package report

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/lockstep-train/lockstep/internal/store/progress"
)

// learningChart draws a run's losses up to a step at least, and marks where workers came and went.
func learningChart(h progress.History, steps int) chart {
	c := chart{
		Title: "Loss during training", Caption: "Lower is better. Training loss, smoothed here, is that of the rows being learnt.",
		X: axis{Label: "step", To: float64(steps), Whole: true}, Y: axis{Label: "loss"},
	}
	if len(h.Validation) > 0 {
		c.Caption += " Validation loss is that of rows set aside to decide when to stop."
	}
	joined, lost := series{"worker joined", dottedVertical, green, nil}, series{"worker lost", solidVertical, red, nil}
	for _, e := range h.Events {
		s := &lost
		if arrival(e) {
			s = &joined
		}
		if at := (plotter.XY{X: float64(e.Step)}); !slices.Contains(s.Points, at) {
			s.Points = append(s.Points, at)
		}
	}
	training, validation := losses(h.Training), losses(h.Validation)
	search, refit := training, plotter.XYs(nil)
	if h.Ensemble != nil {
		if at := slices.IndexFunc(h.Training, func(p progress.Point) bool { return p.Step > h.Ensemble.Step }); at >= 0 {
			search, refit = training[:at], training[at:]
			c.Caption += " The final fit starts afresh, and learns from those rows too."
		}
	}
	span := float64(steps) / smoothPoints
	search, refit = smoothed(search, span), smoothed(refit, span)
	c.Series = []series{lost, joined, {"final fit", solid, purple, refit}, {"training", solid, blue, search}, {"validation", solid, orange, validation}}
	if h.Ensemble != nil && validation != nil {
		best := slices.MinFunc(validation, func(a, b plotter.XY) int { return cmp.Compare(a.Y, b.Y) })
		c.Series = append(c.Series, series{"best", dots, orange, plotter.XYs{best}})
	}
	if _, _, least, most := plotter.XYRange(slices.Concat(search, refit, validation)); least > 0 && most > 12*least {
		c.Y = axis{Label: "loss (log scale)", Log: true}
	}
	return c
}

// smoothPoints is few enough to hide the noise of single batches.
const smoothPoints = 60

// smoothed replaces the points in each span of steps by their mean. Spans are shorter at the start, where the loss falls fast.
func smoothed(points plotter.XYs, span float64) (means plotter.XYs) {
	for rest := points; len(rest) > 0; {
		end, n, sum := rest[0].X+min(span, (rest[0].X-points[0].X)/3), 0, plotter.XY{}
		for ; n < len(rest) && rest[n].X <= end; n++ {
			sum.X, sum.Y = sum.X+rest[n].X, sum.Y+rest[n].Y
		}
		means, rest = append(means, plotter.XY{X: sum.X / float64(n), Y: sum.Y / float64(n)}), rest[n:]
	}
	return means
}

func arrival(e progress.Event) bool {
	return e.Kind == progress.Joined || e.Kind == progress.Returned
}

func losses(points []progress.Point) (xys plotter.XYs) {
	for _, p := range points {
		xys = append(xys, plotter.XY{X: float64(p.Step), Y: p.Loss})
	}
	return xys
}
