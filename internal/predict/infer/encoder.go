package infer

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/nn"
)

// An Encoder makes examples in memory that it keeps. The zero value is ready.
type Encoder struct {
	examples    nn.Examples
	starts, run []int32
}

// Reserve returns examples whose cells the caller must fill, and which last until the next call.
func (e *Encoder) Reserve(layout nn.Layout, rows int) *nn.Examples {
	cells := rows * layout.Width()
	e.examples = nn.Examples{Layout: layout, Cells: slices.Grow(e.examples.Cells[:0], cells)[:cells]}
	return &e.examples
}

// Encode returns some of a table's rows as examples, which last until the next call.
func (e *Encoder) Encode(b *features.Binding, rows []int32) *nn.Examples {
	width := b.Layout.Width()
	e.starts = e.starts[:0]
	for i := range rows {
		e.starts = append(e.starts, int32(i*width))
	}
	examples := e.Reserve(b.Layout, len(rows))
	b.Encode(examples.Cells, e.starts, rows)
	return examples
}

// Label is Encode, with each row's target too.
func (e *Encoder) Label(b *features.Binding, answers *features.Answers, rows []int32) *nn.Examples {
	examples := e.Encode(b, rows)
	for i, row := range rows {
		cells := examples.Row(i)
		cells[len(cells)-1] = b.Target.Cell(answers.At(int(row)), cells)
	}
	return examples
}

// EncodeRange is Encode for the rows from first up to end.
func (e *Encoder) EncodeRange(b *features.Binding, first, end int) *nn.Examples {
	e.run = e.run[:0]
	for row := first; row < end; row++ {
		e.run = append(e.run, int32(row))
	}
	return e.Encode(b, e.run)
}
