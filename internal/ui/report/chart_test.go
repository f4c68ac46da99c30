package report

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/lockstep-train/lockstep/internal/store/progress"
)

func TestAxesEndOnRoundNumbers(t *testing.T) {
	for _, c := range []struct {
		axis     axis
		from, to float64
		want     string
	}{
		{shares(""), 0.2, 0.7, "0% 20% 40% 60% 80% 100%"},
		{fitted(""), -130_000, 240_000, "−200k −100k 0 100k 200k 300k"},
		{fitted(""), 7.1e6, 7.9e6, "7.0M 7.2M 7.4M 7.6M 7.8M 8.0M"},
		{fitted(""), 1990.2, 1992.4, "1,990 1,991 1,992 1,993"},
		{fitted(""), 0, 2e100, "0 1e+100 2e+100"},
		{axis{Whole: true}, 1, 2, "0 1 2"},
		{axis{Log: true}, 0.12, 3.2, "0.1 0.2 0.5 1 2 5"},
		{axis{Log: true}, 0.002, 30, "0.001 0.01 0.1 1 10 100"},
	} {
		p := plot.Axis{Min: c.from, Max: c.to}
		c.axis.configure(&p)
		var labels []string
		for _, tick := range p.Tick.Marker.Ticks(p.Min, p.Max) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("%g to %g: got %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

func TestAnyNumbersCanBeDrawn(t *testing.T) {
	for _, values := range [][]float64{{0}, {5, 5}, {1e12, 1e12 + 1e-3}, {-1e100, 1e100}, {1e-45, 3e38}, {1e-320, 2e-320}, {0, 1, 1000}} {
		var h progress.History
		for i, x := range values {
			h.Training = append(h.Training, progress.Point{Step: i + 1, Loss: x})
		}
		h.Events = []progress.Event{{Kind: progress.Lost}}
		scatter := chart{X: fitted(""), Y: fitted(""), Series: []series{{"", smallDots, blue, append(losses(h.Training), plotter.XY{Y: math.NaN()})}}}
		for _, c := range []chart{learningChart(h, len(values)), scatter, histogram(values)} {
			drawing, err := c.Drawing()
			if text := string(drawing); err != nil || len(text) > 10_000 || strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
				t.Errorf("%v as %q: %v\n%s", values, c.Title, err, text)
			}
		}
	}
}

func TestHistogramHasEachRowOnce(t *testing.T) {
	var heights []float64
	for i, corner := range histogram([]float64{2.5, -0.5, 0.1, 0.2}).Series[0].Points {
		if i%4 == 1 {
			heights = append(heights, corner.Y)
		}
	}
	if got := fmt.Sprint(heights); got != "[0.25 0.5 0 0 0 0 0.25]" { // in halves, from -0.5
		t.Error(got)
	}
}

func TestLearningChartPartsTheFinalFitAndMarksWorkers(t *testing.T) {
	got := ""
	for _, s := range learningChart(progress.History{
		Training:   []progress.Point{{Step: 1, Loss: 4}, {Step: 20, Loss: 2}, {Step: 21, Loss: 5}},
		Validation: []progress.Point{{Step: 10, Loss: 3}, {Step: 20, Loss: 3.5}}, Ensemble: &progress.Point{Step: 20},
		Events: []progress.Event{{Kind: progress.Joined}, {Kind: progress.Joined}, {Kind: progress.TimedOut, Step: 7}, {Kind: progress.Returned, Step: 9}},
	}, 21).Legend() {
		got += fmt.Sprintln(s.Name, s.Points)
	}
	const want = `best [{10 3}]
validation [{10 3} {20 3.5}]
training [{1 4} {20 2}]
final fit [{21 5}]
worker joined [{0 0} {9 0}]
worker lost [{7 0}]
`
	if got != want {
		t.Error(got)
	}
}

func TestNumbersReadAsPeopleWriteThem(t *testing.T) {
	got := strings.Join([]string{
		significant(-1234567.8), significant(0.012345), significant(0), significant(3e-9), significantLike(-0.0001, 0.5), brief(1200, 1200), brief(2.5, 1),
		percent(0.99999), percent(1e-6), percent(1), percent(0.1234), duration(0.25), duration(59.7), duration(7300), count(1000, "row"),
	}, "|")
	if want := "−1,234,568|0.0123|0|3e−09|0.000|1,200|2.5|>99.9%|<0.1%|100%|12.3%|0.25 s|1 min 0 s|2 h 1 min|1,000 rows"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
