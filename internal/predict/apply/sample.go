package apply

import (
	"iter"
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn"
)

// A Sample is some encoded rows with their answers, drawn evenly from a known number that pass by.
type Sample struct {
	nn.Examples
	Answers []float64
	Columns [][]int // each input column's cells in a row

	wanted, unseen int
	stream         random.Stream
}

// NewSample returns a sample that will take wanted of the total rows that it is offered, or all if they are fewer.
func NewSample(wanted, total int) *Sample {
	return &Sample{wanted: wanted, unseen: total, stream: random.New(0, random.Sample)}
}

// Offer shows the sample some rows of a bound table. Those without an answer do not count.
func (s *Sample) Offer(b *features.Binding, answers *features.Answers, rows iter.Seq[int32]) {
	s.Layout, s.Columns = b.Layout, b.Cells()
	var taken, starts []int32
	for row := range rows {
		answer := answers.At(int(row))
		if math.IsNaN(answer) || s.unseen == 0 {
			continue
		}
		if s.stream.Below(s.unseen) < s.wanted-len(s.Answers) {
			taken, starts = append(taken, row), append(starts, int32(len(s.Answers)*s.Width()))
			s.Answers = append(s.Answers, answer)
		}
		s.unseen--
	}
	s.Cells = append(s.Cells, make([]float32, len(taken)*s.Width())...)
	b.Encode(s.Cells, starts, taken)
}

// Offer shows a sample the file's rows, in order.
func (f File) Offer(s *Sample, encoding *features.Encoding) error {
	return f.labelled(encoding, func(t *table.Table, answers *features.Answers, rows []int32) {
		s.Offer(encoding.Bind(t.Columns), answers, slices.Values(rows))
	})
}
