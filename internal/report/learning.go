package report

import (
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/lockstep-train/lockstep/internal/watch"
)

// learningChart draws a run's losses up to a step at least, and marks where workers came and went.
func learningChart(h watch.History, steps int) chart {
	c := chart{
		Title: "Loss during training", Caption: "Lower is better. Training loss is that of the rows being learnt.",
		X: axis{Label: "step", To: float64(steps), Whole: true}, Y: axis{Label: "loss"},
	}
	if len(h.Validation) > 0 {
		c.Caption += " Validation loss is that of rows set aside to decide when to stop."
	}
	came, went := series{"worker joined", marks, green, nil}, series{"worker lost", marks, red, nil}
	for _, e := range h.Events {
		s := &went
		if arrival(e) {
			s = &came
		}
		if at := (plotter.XY{X: float64(e.Step)}); !slices.Contains(s.Points, at) {
			s.Points = append(s.Points, at)
		}
	}
	training, validation := losses(h.Training), losses(h.Validation)
	search, again := training, plotter.XYs(nil)
	if h.Blend != nil {
		if at := slices.IndexFunc(h.Training, func(p watch.Point) bool { return p.Step > h.Blend.Step }); at >= 0 {
			search, again = training[:at], training[at:]
			c.Caption += " The final fit starts afresh, and learns from those rows too."
		}
	}
	c.Series = []series{went, came, {"final fit", solid, purple, averaged(again)}, {"validation", solid, orange, averaged(validation)}, {"training", solid, blue, averaged(search)}}
	if _, _, least, most := plotter.XYRange(slices.Concat(training, validation)); least > 0 && most > 12*least {
		c.Y = axis{Label: "loss (logarithmic scale)", Log: true}
	}
	return c
}

func arrival(e watch.Event) bool { return e.Kind == watch.Joined || e.Kind == watch.Returned }

func losses(points []watch.Point) (xys plotter.XYs) {
	for _, p := range points {
		xys = append(xys, plotter.XY{X: float64(p.Step), Y: p.Loss})
	}
	return xys
}
