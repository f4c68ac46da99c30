package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/training/score"
)

const (
	listed          = 10 // the lines of a table of the worst or commonest
	calibrationBins = 10 // of probability, for calibration
	reliableRows    = 30 // rows, which place a share to within a tenth
)

// classificationDetail is what a report says of a classifier, beyond its scores.
type classificationDetail struct {
	Two        bool
	Matrix     [][]cell // nil for many classes
	Numbered   bool     // the classes' names are too wide to head the matrix's columns
	Hardest    []classLine
	Mistakes   []score.Mistake
	Charts     []chart
	Thresholds []threshold
}

type cell struct {
	Rows  int
	Share float64 // of its actual class
	Right bool
}

// Shade is a percentage of full colour. The root lets rare mistakes show.
func (c cell) Shade() int { return int(math.Ceil(100 * math.Sqrt(c.Share))) }

type classLine struct {
	Class int
	score.Counts[int]
}

type threshold struct {
	At, Share float64 // the share of the rows that reach it
	score.Counts[int]
}

func describeClassification(s *score.Scores, target *features.Target) *classificationDetail {
	t, d := s.Tally, &classificationDetail{Two: len(s.Classes) == 2}
	if len(s.Classes) <= score.WidestMatrix {
		d.fillMatrix(s)
	}
	drawn := []classLine{{Class: target.Positive}}
	levels := []float64{0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95}
	if !d.Two {
		drawn, levels = nil, []float64{0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99}
		for class := range s.Classes {
			if o := t.Counts(class); o.Actual > 0 {
				drawn = append(drawn, classLine{class, o})
			}
		}
		slices.SortStableFunc(drawn, func(a, b classLine) int { return b.Actual - a.Actual })
		d.Hardest = first(listed, slices.SortedStableFunc(slices.Values(drawn), func(a, b classLine) int { return cmp.Compare(a.F1(), b.F1()) }))
		d.Mistakes = first(listed, t.Mistakes())
	}
	d.Charts = append(rankingCharts(s, drawn), calibrationChart(t, d.Two))
	for _, level := range levels {
		o := t.At(level)
		d.Thresholds = append(d.Thresholds, threshold{level, float64(o.Predicted) / float64(t.Kept()), o})
	}
	return d
}

func first[T any](most int, list []T) []T { return list[:min(most, len(list))] }

func (d *classificationDetail) fillMatrix(s *score.Scores) {
	letters := 0
	for actual, counts := range s.Confusion {
		var line []cell
		for predicted, rows := range counts {
			line = append(line, cell{rows, float64(rows) / float64(max(s.Tally.Counts(actual).Actual, 1)), actual == predicted})
		}
		d.Matrix, letters = append(d.Matrix, line), max(letters, len([]rune(s.Classes[actual])))
	}
	d.Numbered = letters > 2 && letters*len(s.Classes) > 32 && !d.Two
}

// rankingCharts returns the ROC and precision-recall curves of the first classes, or none if the rows are all of one class.
func rankingCharts(s *score.Scores, classes []classLine) []chart {
	roc := chart{Title: "ROC curve", X: shares("false alarms, of the other rows"), Y: shares("recall"), Series: []series{straight("guessing", 0, 0, 1, 1)}}
	found := chart{Title: "Precision and recall", X: shares("recall"), Y: shares("precision")}
	add := func(style series, c *score.Curve) {
		style.Points = simplify(c.FalsePositiveRate, c.Recall)
		roc.Series = append(roc.Series, style)
		style.Points = simplify(c.Recall, c.Precision())
		found.Series = append(found.Series, style)
	}
	if len(s.Classes) == 2 {
		c := s.Tally.Curve(classes[0].Class)
		if c == nil {
			return nil
		}
		found.Series = []series{straight("guessing", 0, c.Share, 1, c.Share)}
		add(series{Name: "model", Shape: solid, Color: blue}, c)
		roc.Caption = fmt.Sprintf("Each point is a threshold. The nearer the top left corner, the better; the area under the curve is the AUC, %.4f.", c.Area())
		found.Caption = "What it costs in precision to find more of the class. The nearer the top right corner, the better."
		return []chart{roc, found}
	}

	var weakest *score.Curve
	name, weakestName := "a class against the rest", ""
	for _, class := range first(score.WidestMatrix, classes) {
		if c := s.Tally.Curve(class.Class); c != nil {
			add(series{Name: name, Shape: faint, Color: paleBlue}, c)
			name = ""
			if weakest == nil || c.Area() < weakest.Area() {
				weakest, weakestName = c, s.Classes[class.Class]
			}
		}
	}
	if weakest == nil {
		return nil
	}
	add(series{Name: "lowest AUC: " + weakestName, Shape: solid, Color: orange}, weakest)
	which := "A curve for each class"
	if len(classes) > score.WidestMatrix {
		which = fmt.Sprintf("A curve for each of the %d commonest classes", score.WidestMatrix)
	}
	roc.Caption, found.Caption = which+". The nearer the top left corner, the better.", which+". The nearer the top right corner, the better."
	return []chart{roc, found}
}

func calibrationChart(t *score.Tally, two bool) chart {
	c := chart{
		Title: "Calibration", X: shares("predicted probability"), Y: shares("how often it came true"),
		Caption: fmt.Sprintf("On the diagonal, a probability of 70%% comes true 70%% of the time. Pale dots have under %d rows, so chance moves them far.", reliableRows),
	}
	if !two {
		c.X.Label = "probability of the predicted class"
	}
	var all, reliable, sparse plotter.XYs
	for _, b := range t.Calibration(calibrationBins) {
		p := plotter.XY{X: b.Predicted, Y: b.Observed}
		all = append(all, p)
		if b.Rows >= reliableRows {
			reliable = append(reliable, p)
		} else {
			sparse = append(sparse, p)
		}
	}
	c.Series = []series{straight("perfect", 0, 0, 1, 1), {"", faint, paleBlue, all}, {"", dots, paleBlue, sparse}, {"rows of like probability", dots, blue, reliable}}
	return c
}
