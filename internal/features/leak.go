package features

import (
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/internal/sorting"
	"github.com/lockstep-train/lockstep/internal/split"
	"github.com/lockstep-train/lockstep/internal/table"
)

const (
	// leakRows is the size of the sample, and leakRowsPerClass the least that each class has in it, if it has as many.
	leakRows, leakRowsPerClass = 4096, 30

	// leakShare is the share of chance disagreement that a column must come under to give the target away.
	leakShare = 0.03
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

// Leaks names the columns that alone give the target away. With the rows sorted by
// such a column, neighbours have nearly the same answer, whatever form the link takes.
func Leaks(columns []*table.Column, target *Target, answers *Answers, rows *split.Split) []Note {
	sample := leakSample(target, answers, rows)
	order, stream := make([]int32, len(sample)), random.New(0, random.Sample)
	stream.Permute(order) // or ties would keep the file's order, which may follow the target
	for i := range order {
		order[i] = sample[order[i]]
	}
	type answered struct {
		row    int32
		answer float64
	}
	shuffled := make([]answered, len(order))
	for i, row := range order {
		shuffled[i] = answered{row, answers.At(int(row))}
	}
	disagreement := func(rows []answered) (sum float64) {
		for i := 1; i < len(rows); i++ {
			d := rows[i].answer - rows[i-1].answer
			if target.Classes != nil && d != 0 {
				d = 1
			}
			sum += d * d
		}
		return sum
	}
	chance := disagreement(shuffled)
	// Even a perfect column has a step from each class to the next.
	limit := leakShare*chance + float64(max(len(target.Classes)-1, 0))
	if len(sample) < 30 || limit > chance/2 { // too few rows to tell
		return nil
	}

	notes := make([]Note, len(columns))
	parallel.For(len(columns), func(i int) {
		c := columns[i]
		sorted := sorting.By(shuffled, func(a answered) float64 {
			if c.Kind == table.Category {
				return float64(c.Codes[a.row])
			}
			return c.Numbers[a.row]
		})
		if disagreement(sorted) <= limit {
			notes[i] = Note{
				Text:    fmt.Sprintf("column %q alone gives %q away. If it will not be known when predicting, leave it out with --ignore, or the scores will flatter.", c.Name, target.Name),
				Columns: []string{c.Name}, Beside: "alone it gives the target away.", Warning: true,
			}
		}
	})
	return slices.DeleteFunc(notes, func(n Note) bool { return !n.Warning })
}
