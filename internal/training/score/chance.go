package score

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/internal/random"
)

// significance is the standard errors that noise exceeds in 3 tables of 1,000.
const significance = 2.75

// leastRows is about the fewest in which a perfect model reaches that.
const leastRows = 12

// beatsChance tests whether the predictions rank the rows better than shuffled ones would. That asks
// nothing of calibration or thresholds, so it passes a weak model, and a good one on a rare class.
func (t *Tally) beatsChance(s *Scores) bool {
	n, classes := t.Kept(), len(t.target.Classes)
	if classes == 0 {
		return s.RMSE < s.Baseline.RMSE && stat.Correlation(normalScores(t.predictions, 0), exact.Ranks(t.answers), nil)*math.Sqrt(float64(n-1)) > significance
	}
	counts := make([]float64, classes)
	for _, answer := range t.answers {
		counts[int(answer)]++
	}
	if s.Weight == "" && classes == 2 && s.AUC != nil && (*s.AUC-0.5)*math.Sqrt(12*slices.Min(counts)) > 4*significance {
		return true // plain enough to save the sorting
	}
	// The statistic adds up each row's score for its own class. Its variance over all shuffles is Hoeffding's.
	var statistic, variance float64
	probabilities, means := make([]float64, n), make([]float64, n)
	for class, count := range counts {
		if count == 0 || !t.averaged(class) {
			continue
		}
		for row := range probabilities {
			probabilities[row] = t.prediction(row)[class]
		}
		for row, score := range normalScores(probabilities, class) {
			if int(t.answers[row]) == class {
				statistic += score
			}
			variance, means[row] = variance+count*score*score, means[row]+count*score/float64(n)
		}
	}
	variance = (variance - float64(n)*floats.Dot(means, means)) / float64(n-1)
	return s.AUC != nil && statistic > significance*math.Sqrt(variance)
}

// normalScores replaces values by the normal quantiles of their ranks, with ties in random order.
// The statistic is then close to normal however rare a class is, or however few values the predictions take.
func normalScores(values []float64, seed int) []float64 {
	order, scores, stream := make([]int32, len(values)), make([]float64, len(values)), random.New(uint64(seed), random.Sample)
	stream.Permute(order)
	for rank, row := range exact.SortBy(order, func(row int32) float64 { return values[row] }) {
		scores[row] = distuv.UnitNormal.Quantile((float64(rank) + 0.5) / float64(len(values)))
	}
	return scores
}
