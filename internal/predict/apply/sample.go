package apply

import (
	"iter"
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn"
)

// A Sample is some encoded rows with their answers, drawn evenly from a known number that pass by.
type Sample struct {
	nn.Examples
	Answers []float64
	Columns [][]int // each input column's cells in a row

	wanted, remaining int
	stream            random.Stream
}

// NewSample returns a sample that will take wanted of the total rows that it is offered, or all if they are fewer.
func NewSample(wanted, total int) *Sample {
	return &Sample{wanted: wanted, remaining: total, stream: random.New(0, random.Sample)}
}

// Offer shows the sample some rows of a bound table. Those without an answer do not count.
func (s *Sample) Offer(b *features.Binding, answers *features.Answers, rows iter.Seq[int32]) {
	s.Layout, s.Columns = b.Layout, b.Cells()
	var taken []int32
	for row := range rows {
		answer := answers.At(int(row))
		if math.IsNaN(answer) || s.remaining == 0 {
			continue
		}
		if s.stream.Below(s.remaining) < s.wanted-len(s.Answers) {
			taken, s.Answers = append(taken, row), append(s.Answers, answer)
		}
		s.remaining--
	}
	s.Cells = append(s.Cells, new(infer.Encoder).Encode(b, taken).Cells...)
}

// Offer shows a sample the file's rows, in order.
func (f File) Offer(s *Sample, encoding *features.Encoding) error {
	return f.labelled(encoding, func(b *features.Binding, answers *features.Answers, rows []int32) {
		s.Offer(b, answers, slices.Values(rows))
	})
}
