package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/model"
)

// Work is counted in multiply-adds: predictions times parameters.
const (
	// A prediction costs a third as much as learning from a row, so this is a twentieth of the training's work.
	predictionsPerTrained = 0.15

	// workPerRow, for each 50 columns, keeps a small table's report to a few milliseconds however long it trained.
	workPerRow = 1 << 18

	// leastWork takes about 2 ms, and is allowed after any training. mostWork takes a few seconds.
	leastWork, mostWork = 1 << 26, 1 << 37

	// Fewer rows than leastRows tell little, and more than mostRows hardly change the order.
	leastRows, mostRows = 48, 4000

	// mostCells bounds the sample's memory, and so each pass's time outside the network.
	mostCells = 1 << 21

	// leastPasses can find a few columns among thousands.
	leastPasses = 48
)

// afford returns the rows to sample and the times that they may be predicted with some columns shuffled, which may be 0.
func (r *Run) afford(available int) (rows, passes int) {
	e, parameters := r.Predictor.Encoding, float64(r.Predictor.Parameters())
	columns := len(e.Wants())
	cells := len(e.Numbers) + len(e.Categories) + len(e.Target.Classes)
	work := min(predictionsPerTrained*float64(r.TrainedRows)*parameters, workPerRow*float64(r.Rows())*max(float64(columns)/50, 1), mostWork)
	// Before its first multiplication, a prediction costs about as much as 32 for each cell, and 2,000 more.
	predictions := int(max(work, leastWork) / (parameters + float64(32*cells+2000)))
	rows = min(max(predictions/(columns+1), leastRows), mostRows, max(mostCells/cells, leastRows), available)
	if passes = min(predictions/rows-1, columns); passes < min(columns, leastPasses) {
		// It is worth going over the budget for a handful of rows, but not far.
		if passes = min(columns, leastPasses); passes*rows > 4*predictions {
			return rows, 0
		}
	}
	return rows, passes
}

// An importance is how much worse the model does when a column's cells are shuffled among some rows.
type importance struct {
	Rows     int
	Loss     float64  // of the rows as they are: log loss, or RMSE
	Effects  []effect // from the largest down
	Searched bool     // the columns were too many to shuffle each alone, so Effects has only some
}

type effect struct {
	Column string
	Rise   float64
	Clear  bool // of chance, by two standard errors

	columns []int // that were shuffled together
}

// Length is that of an effect's bar, as a percentage.
func (m *importance) Length(e effect) float64 {
	if e.Rise <= 0 {
		return 0
	}
	return math.Round(1000*e.Rise/m.Effects[0].Rise) / 10
}

// Leaders names the few columns that clearly matter most.
func (m *importance) Leaders() (names []string) {
	for _, e := range first(3, m.Effects) {
		if e.Clear && m.Length(e) >= 10 {
			names = append(names, e.Column)
		}
	}
	return names
}

// measureImportance predicts the sample as it is, and then at most passes times more. If those
// are fewer than the columns it shuffles them in groups, and keeps halving the group that matters most.
func measureImportance(p *model.Predictor, sample *apply.Sample, passes int) (*importance, error) {
	s, err := newShuffler(p, sample)
	if err != nil {
		return nil, err
	}
	all := make([]int, len(sample.Columns))
	for i := range all {
		all[i] = i
	}
	m := &importance{Rows: len(sample.Answers), Loss: s.loss(stat.Mean(s.plain, nil)), Searched: passes < len(all)}
	size := 1
	if m.Searched {
		size = 1 + len(all)/max(passes/4, 1)
	}
	var groups []effect
	wants, largestFirst := p.Encoding.Wants(), func(a, b effect) int { return cmp.Compare(b.Rise, a.Rise) }
	for next := slices.Collect(slices.Chunk(all, size)); len(next) <= passes; {
		effects, err := s.shuffle(next)
		if err != nil {
			return nil, err
		}
		for _, e := range effects {
			if passes--; len(e.columns) > 1 {
				groups = append(groups, e)
			} else {
				e.Column = wants[e.columns[0]].Name
				m.Effects = append(m.Effects, e)
			}
		}
		if len(groups) == 0 {
			break
		}
		slices.SortStableFunc(groups, largestFirst)
		columns := groups[0].columns
		next, groups = [][]int{columns[:len(columns)/2], columns[len(columns)/2:]}, groups[1:]
	}
	slices.SortStableFunc(m.Effects, largestFirst)
	return m, nil
}
