package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/internal/training/score"
	"github.com/lockstep-train/lockstep/nn"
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

// importanceBudget returns the rows to sample and the times that they may be predicted with some columns shuffled, which may be 0.
func (r *Run) importanceBudget(available int) (rows, passes int) {
	e, parameters := r.Model.Encoding, float64(r.Model.Parameters())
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

// Top names the few columns that clearly matter most.
func (m *importance) Top() (names []string) {
	for _, e := range first(3, m.Effects) {
		if e.Clear && m.Length(e) >= 10 {
			names = append(names, e.Column)
		}
	}
	return names
}

// measureImportance predicts the sample as it is, and then at most passes times more. If those
// are fewer than the columns it shuffles them in groups, and keeps halving the group that matters most.
func measureImportance(pool *infer.Pool, sample *apply.Sample, passes int) (*importance, error) {
	s, err := newShuffler(pool, sample)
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
	largestFirst := func(a, b effect) int { return cmp.Compare(b.Rise, a.Rise) }
	for next := slices.Collect(slices.Chunk(all, size)); len(next) <= passes; {
		effects, err := s.shuffle(next)
		if err != nil {
			return nil, err
		}
		for _, e := range effects {
			passes--
			if len(e.columns) > 1 {
				groups = append(groups, e)
			} else {
				e.Column = pool.Wants[e.columns[0]].Name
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

// A shuffler predicts a sample with some columns taken from other rows.
type shuffler struct {
	pool   *infer.Pool
	sample *apply.Sample
	donors []int     // the row that each takes cells from: the next in one random cycle, so none keeps its own
	plain  []float64 // each row's error with nothing shuffled
}

func newShuffler(pool *infer.Pool, sample *apply.Sample) (s *shuffler, err error) {
	s = &shuffler{pool: pool, sample: sample, donors: make([]int, len(sample.Answers))}
	cycle, stream := make([]int32, len(s.donors)), random.New(0, random.Sample)
	stream.Permute(cycle)
	for i, row := range cycle {
		s.donors[row] = int(cycle[(i+1)%len(cycle)])
	}
	s.plain, err = s.errors([][]int{nil})
	return s, err
}

// errors returns, for each group of columns in turn, each row's log loss or squared error with that group shuffled.
// The groups make one batch, so that a small sample keeps every thread busy.
func (s *shuffler) errors(groups [][]int) ([]float64, error) {
	rows := len(s.donors)
	errs := make([]float64, len(groups)*rows)
	line := infer.Pipeline{Pool: s.pool, Prepare: func(p *infer.Part) {
		for i, prediction := range p.All {
			if answer := s.sample.Answers[i%rows]; s.pool.Target.Classes != nil {
				errs[i] = score.LogLoss(prediction[int(answer)])
			} else {
				errs[i] = (prediction[0] - answer) * (prediction[0] - answer)
			}
		}
	}}
	return errs, line.Run(infer.Batch{Rows: len(errs), Encode: func(e *infer.Encoder, first, end int) (*nn.Examples, error) {
		examples := e.Reserve(s.sample.Layout, end-first)
		for i := first; i < end; i++ {
			cells, donor := examples.Row(i-first), s.sample.Row(s.donors[i%rows])
			copy(cells, s.sample.Row(i%rows))
			for _, column := range groups[i/rows] {
				for _, cell := range s.sample.Columns[column] {
					cells[cell] = donor[cell]
				}
			}
		}
		return examples, nil
	}})
}

// loss turns a mean error into the score that people know.
func (s *shuffler) loss(mean float64) float64 {
	if s.pool.Target.Classes == nil {
		return math.Sqrt(max(mean, 0))
	}
	return mean
}

// shuffle returns the effect of each group of columns.
func (s *shuffler) shuffle(groups [][]int) (effects []effect, err error) {
	errs, err := s.errors(groups)
	if err != nil {
		return nil, err
	}
	before := stat.Mean(s.plain, nil)
	for i, columns := range groups {
		rises := errs[i*len(s.plain):][:len(s.plain)]
		floats.Sub(rises, s.plain)
		rise, deviation := stat.MeanStdDev(rises, nil)
		effects = append(effects, effect{Rise: s.loss(before+rise) - s.loss(before), Clear: rise > 2*stat.StdErr(deviation, float64(len(rises))), columns: columns})
	}
	return effects, nil
}
