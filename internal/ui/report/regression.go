package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot/plotter"

	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/internal/training/score"
)

// mostDots is as many as can be told apart in a chart.
const mostDots = 1500

// regressionDetail is what a report says of a regression, beyond their scores.
type regressionDetail struct {
	Charts []chart
	Within []errorQuantile
}

// An errorQuantile is the distance that a share of the predictions are within.
type errorQuantile struct{ Percent, Distance float64 }

func describeRegression(t *score.Tally) *regressionDetail {
	actual, predicted := t.Values()
	residuals := make([]float64, len(actual))
	for row := range residuals {
		residuals[row] = actual[row] - predicted[row]
	}
	order, stream := make([]int32, len(actual)), random.New(0, random.Sample)
	stream.Permute(order)
	var pairs, errors plotter.XYs
	for _, row := range first(mostDots, order) {
		pairs, errors = append(pairs, plotter.XY{X: predicted[row], Y: actual[row]}), append(errors, plotter.XY{X: predicted[row], Y: residuals[row]})
	}
	dot := "Each dot is a row."
	if len(order) > mostDots {
		dot = fmt.Sprintf("Each dot is one of %s rows taken at random.", whole(mostDots))
	}
	left, right, bottom, top := plotter.XYRange(pairs)
	least, most := min(left, bottom), max(right, top)
	d := &regressionDetail{Charts: []chart{{
		Title: "Actual against predicted", Caption: dot + " The nearer the diagonal, the better.", X: fitted("predicted"), Y: fitted("actual"),
		Series: []series{{"", smallDots, paleBlue, pairs}, straight("perfect", least, least, most, most)},
	}, {
		Title: "Residuals", Caption: "Above the line the model predicts too little, and below it too much. An even band means errors of like size throughout.",
		X: fitted("predicted"), Y: fitted("actual − predicted"),
		Series: []series{{"", smallDots, paleBlue, errors}, straight("perfect", left, 0, right, 0)},
	}, histogram(residuals)}}
	percents := []float64{0.5, 0.8, 0.9, 0.95, 0.99}
	for i, distance := range t.Within(percents...) {
		d.Within = append(d.Within, errorQuantile{math.Round(100 * percents[i]), distance})
	}
	return d
}

// histogram sorts the residuals. It leaves out the wildest, which would squeeze the rest into one bar.
func histogram(residuals []float64) chart {
	slices.Sort(residuals)
	low, high := stat.Quantile(0.005, stat.Empirical, residuals, nil), stat.Quantile(0.995, stat.Empirical, residuals, nil)
	width := roundStep(max(high-low, 1e-6*math.Abs(high), 1e-100) / min(60, 4+2*math.Sqrt(float64(len(residuals)))))
	start, shown := width*math.Floor(low/width), 0
	bars := make([]float64, 1+int((high-start)/width))
	for _, x := range residuals {
		if bar := (x - start) / width; bar > -1e-9 && bar < float64(len(bars)) {
			bars[int(bar)]++
			shown++
		}
	}
	var outline plotter.XYs
	for i, rows := range bars {
		left, right, share := start+width*(float64(i)+0.06), start+width*(float64(i)+0.94), rows/float64(len(residuals))
		outline = append(outline, plotter.XY{X: left}, plotter.XY{X: left, Y: share}, plotter.XY{X: right, Y: share}, plotter.XY{X: right})
	}
	c := chart{
		Title: "Spread of the residuals", Caption: "A narrow peak at zero is best.", X: fitted("actual − predicted"), Y: axis{Label: "share of rows", Percent: true},
		Series: []series{{"", area, blue, outline}},
	}
	if shown < len(residuals) {
		c.Caption += fmt.Sprintf(" The chart leaves out %s.", count(len(residuals)-shown, "extreme row"))
	}
	return c
}
