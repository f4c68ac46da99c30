package apply

import (
	"io"
	"math"
	"strconv"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
)

// A Format spells predictions. It is safe for concurrent use.
type Format struct {
	head, between, tail string // around the rows
	appendRow           func(text []byte, leading []string, prediction []float64) []byte
}

// Append adds the row that has an index in the whole output, with what comes before it, which for row 0 is the header.
func (f *Format) Append(text []byte, row int, leading []string, prediction []float64) []byte {
	before := f.between
	if row == 0 {
		before = f.head
	}
	return f.appendRow(append(text, before...), leading, prediction)
}

// Write predicts each row of batches, whose columns after the model's are the leading
// ones of the format. It writes as it reads, and nothing unless the first rows are good.
func Write(out io.Writer, format *Format, pool *infer.Pool, batches Batches) (Count, error) {
	count, err := feed(&infer.Pipeline{Pool: pool, Prepare: func(p *infer.Part) {
		columns := p.Table.Columns[len(pool.Wants):]
		leading := make([]string, len(columns))
		for row, prediction := range p.All {
			for i, column := range columns {
				leading[i] = column.Texts[row]
			}
			p.Text = format.Append(p.Text, p.Table.Start+row, leading, prediction)
		}
	}, Use: func(p *infer.Part) error {
		_, err := out.Write(p.Text)
		return err
	}}, batches)
	last := format.tail
	if count.Rows == 0 {
		last = format.head + last
	}
	if err == nil && last != "" {
		_, err = io.WriteString(out, last)
	}
	return count, err
}

// appendProbability writes the digits that a float32 output has.
func appendProbability(text []byte, p float64) []byte {
	return strconv.AppendFloat(text, p, 'g', -1, 32)
}

// appendAmount writes the decimals that a float32 output can tell apart, however large the target's mean.
func appendAmount(text []byte, target *features.Target, x float64) []byte {
	_, exponent := math.Frexp(target.Scale)
	return strconv.AppendFloat(text, x, 'f', max(0, (24-exponent)*3/10+1), 64)
}
