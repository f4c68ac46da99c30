package apply

import (
	"iter"

	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// batchCells bounds the cells and outputs in memory at once, however wide a row is.
const batchCells = 1 << 19

// Rows calls use with the prediction for each of a bound table's rows, in order.
func Rows(p *model.Predictor, b *features.Binding, rows iter.Seq[int32], use func(row int, prediction []float64)) error {
	width, outputs := b.Layout.Width(), max(len(b.Target.Classes), 1)
	examples := &nn.Examples{Layout: b.Layout}
	var batch, starts []int32
	flush := func() error {
		if size := len(batch) * width; size > cap(examples.Cells) {
			examples.Cells = make([]float32, size)
		}
		examples.Cells = examples.Cells[:len(batch)*width]
		b.Encode(examples.Cells, starts, batch)
		predictions, err := p.Predict(examples)
		for i := 0; i < len(batch) && err == nil; i++ {
			use(int(batch[i]), predictions[i*outputs:][:outputs])
		}
		batch, starts = batch[:0], starts[:0]
		return err
	}
	for row := range rows {
		if batch, starts = append(batch, row), append(starts, int32(len(batch)*width)); len(batch)*(width+outputs) >= batchCells {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if len(batch) == 0 {
		return nil
	}
	return flush()
}
