package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/internal/training/score"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// A shuffler predicts a sample with some columns taken from other rows.
type shuffler struct {
	predictor *model.Predictor
	sample    *apply.Sample
	mixed     nn.Examples // copies of the sample, each for another group of columns
	copies    int
	ring      []int32   // each row takes from the next, so none keeps its own cells
	plain     []float64 // each row's error with nothing shuffled
}

func newShuffler(p *model.Predictor, sample *apply.Sample) (s *shuffler, err error) {
	const threadRows = 512 // to predict at once, so that a small sample keeps every thread busy
	s = &shuffler{predictor: p, sample: sample, mixed: sample.Examples, ring: make([]int32, len(sample.Answers))}
	s.copies = max(min(p.CPU.Threads()*threadRows/max(len(s.ring), 1), mostCells/max(len(sample.Cells), 1), len(sample.Columns)), 1)
	s.mixed.Cells = slices.Repeat(sample.Cells, s.copies)
	stream := random.New(0, random.Sample)
	stream.Permute(s.ring)
	s.plain, err = s.errors(1)
	return s, err
}

// errors returns the log loss, or squared miss, of each row of the first copies.
func (s *shuffler) errors(copies int) ([]float64, error) {
	predictions, err := s.predictor.Predict(&nn.Examples{Layout: s.mixed.Layout, Cells: s.mixed.Cells[:copies*len(s.sample.Cells)]})
	if err != nil {
		return nil, err
	}
	errs, classes := make([]float64, copies*len(s.ring)), len(s.predictor.Encoding.Target.Classes)
	for row := range errs {
		if answer := s.sample.Answers[row%len(s.ring)]; classes > 0 {
			errs[row] = score.Surprise(predictions[row*classes+int(answer)])
		} else {
			errs[row] = (predictions[row] - answer) * (predictions[row] - answer)
		}
	}
	return errs, nil
}

// loss turns a mean error into the score that people know.
func (s *shuffler) loss(mean float64) float64 {
	if s.predictor.Encoding.Target.Classes == nil {
		return math.Sqrt(max(mean, 0))
	}
	return mean
}

// take gives each row of the nth copy some columns of the row that is a distance further round the ring.
func (s *shuffler) take(nth int, columns []int, distance int) {
	for i, row := range s.ring {
		to, from := s.mixed.Row(nth*len(s.ring)+int(row)), s.sample.Row(int(s.ring[(i+distance)%len(s.ring)]))
		for _, column := range columns {
			for _, cell := range s.sample.Columns[column] {
				to[cell] = from[cell]
			}
		}
	}
}

// shuffle returns the effect of each group of columns.
func (s *shuffler) shuffle(groups [][]int) (effects []effect, err error) {
	for some := range slices.Chunk(groups, s.copies) {
		for nth, columns := range some {
			s.take(nth, columns, 1)
		}
		errs, err := s.errors(len(some))
		if err != nil {
			return nil, err
		}
		for nth, columns := range some {
			s.take(nth, columns, 0)
			effects = append(effects, s.effect(columns, errs[nth*len(s.ring):][:len(s.ring)]))
		}
	}
	return effects, nil
}

// effect overwrites the errors with their rises.
func (s *shuffler) effect(columns []int, rises []float64) effect {
	for row, plain := range s.plain {
		rises[row] -= plain
	}
	before := stat.Mean(s.plain, nil)
	rise, deviation := stat.MeanStdDev(rises, nil)
	return effect{Rise: s.loss(before+rise) - s.loss(before), Clear: rise > 2*stat.StdErr(deviation, float64(len(rises))), columns: columns}
}
