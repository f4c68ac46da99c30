package features

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/random"
)

const (
	// leakRows is the size of the sample, and leakRowsPerClass the least that each class has in it, if it has as many.
	leakRows, leakRowsPerClass = 4096, 30

	// leakShare is the share of chance disagreement that a column must come under to give the target away.
	leakShare = 0.03

	// Of classes, it may instead be wrong in errorShare of the rows, if that is under errorChance of chance disagreement.
	errorShare, errorChance = 0.02, 0.3

	// leastDisagreements is how many chance must give among the rows of one label, for their absence to tell.
	leastDisagreements = 15

	// fewLabels beside a dominant value may each decide the target, as those of a strong feature do.
	fewLabels = 20
)

// leakSample adds the first rows of any class that a plain sample has few of.
func leakSample(target *Target, answers *Answers, rows *split.Split) []int32 {
	sample := rows.Sample(leakRows)
	if target.Classes == nil {
		return sample
	}
	lacking := slices.Repeat([]int{leakRowsPerClass}, len(target.Classes))
	for _, row := range sample {
		lacking[int(answers.At(int(row)))]--
	}
	if slices.Max(lacking) <= 0 {
		return sample
	}
	var more []int32
	for row := range rows.Rows(split.Training) {
		if class := int(answers.At(int(row))); lacking[class] > 0 {
			if _, sampled := slices.BinarySearch(sample, row); !sampled {
				more = append(more, row)
				lacking[class]--
			}
		}
	}
	return append(sample, more...)
}

// An answered row has its class, or the rank of its value, so that a few large ones do not decide.
type answered struct {
	row    int32
	answer float64
}

// shuffledAnswers is in random order, or ties would keep the file's, which may follow the target.
func shuffledAnswers(target *Target, answers *Answers, sample []int32) []answered {
	order, stream := make([]int32, len(sample)), random.New(0, random.Sample)
	stream.Permute(order)
	shuffled, values := make([]answered, len(order)), make([]float64, len(order))
	for i := range order {
		values[i] = answers.At(int(sample[order[i]]))
		shuffled[i] = answered{sample[order[i]], values[i]}
	}
	if target.Classes == nil {
		for i, rank := range exact.Ranks(values) {
			shuffled[i].answer = rank
		}
	}
	return shuffled
}

// cell returns a number that is equal for equal values of a column, unless they are missing.
func cell(c *table.Column, row int32) float64 {
	if c.Kind == table.Category {
		return float64(c.Codes[row])
	}
	return c.Numbers[row]
}

// Leaks names the columns that alone give the target away. With the rows sorted by
// such a column, neighbours have nearly the same answer, whatever form the link takes.
func Leaks(columns []*table.Column, target *Target, answers *Answers, rows *split.Split) []Note {
	shuffled := shuffledAnswers(target, answers, leakSample(target, answers, rows))
	disagreement := func(rows []answered, counts func(a, b int32) bool) (sum, pairs float64) {
		for i := 1; i < len(rows); i++ {
			if counts == nil || counts(rows[i-1].row, rows[i].row) {
				d := rows[i].answer - rows[i-1].answer
				if target.Classes != nil && d != 0 {
					d = 1
				}
				sum, pairs = sum+d*d, pairs+1
			}
		}
		return sum, pairs
	}
	// limit is the most that some pairs may disagree, where by chance they would disagree so much.
	limit := func(chance, pairs float64) float64 {
		if target.Classes == nil {
			return leakShare * chance
		}
		return max(leakShare*chance, min(2*errorShare*pairs, errorChance*chance)) // each wrong row has two neighbours
	}
	chance, all := disagreement(shuffled, nil)
	steps := float64(max(len(target.Classes)-1, 0))              // even a perfect column has one from each class to the next
	if len(shuffled) < 30 || leakShare*chance+steps > chance/2 { // too few rows to tell
		return nil
	}
	duplicates := func(a, b int32) bool {
		return len(columns) > 1 && !slices.ContainsFunc(columns, func(c *table.Column) bool { return cmp.Compare(cell(c, a), cell(c, b)) != 0 })
	}

	notes := make([]Note, len(columns))
	parallel.For(len(columns), func(i int) {
		c := columns[i]
		sorted := exact.SortBy(shuffled, func(a answered) float64 { return cell(c, a.row) })
		sum, _ := disagreement(sorted, nil)
		leaks := sum <= limit(chance, all)+steps
		if !leaks {
			// Among many labels the steps from one to the next hide a leak, so compare only the rows of one label.
			dominant := dominantValue(c, sorted)
			chance, rest := disagreement(slices.DeleteFunc(slices.Clone(shuffled), dominant), nil)
			sum, pairs := disagreement(slices.DeleteFunc(sorted, dominant), func(a, b int32) bool { return cell(c, a) == cell(c, b) && !duplicates(a, b) })
			chance *= pairs / rest
			leaks = pairs >= max(rest/4, all/10) && (rest == all || rest-pairs > fewLabels) && chance >= leastDisagreements && sum <= limit(chance, pairs)
		}
		if leaks {
			notes[i] = Note{
				Text:    fmt.Sprintf("column %q alone gives %q away. If it will not be known when predicting, leave it out with --ignore, or the scores will flatter.", c.Name, target.Name),
				Columns: []string{c.Name}, Beside: "alone it gives the target away.", Warning: true,
			}
		}
	})
	return slices.DeleteFunc(notes, func(n Note) bool { return !n.Warning })
}

// dominantValue matches the rows of any value, such as a blank, that fills a quarter of the sorted rows.
// Its pairs would stand for the whole column, though they say nothing of the other values.
func dominantValue(c *table.Column, sorted []answered) func(answered) bool {
	var values []float64
	for i, quarter := 0, len(sorted)/4; i+quarter < len(sorted); i++ {
		if x := cell(c, sorted[i].row); cmp.Compare(x, cell(c, sorted[i+quarter].row)) == 0 {
			values, i = append(values, x), i+quarter
		}
	}
	return func(a answered) bool {
		return slices.ContainsFunc(values, func(x float64) bool { return cmp.Compare(x, cell(c, a.row)) == 0 })
	}
}
