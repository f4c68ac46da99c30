package apply

import (
	"iter"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/model"
)

// batchCells bounds the cells and outputs in memory at once, however wide a row is.
const batchCells = 1 << 19

// Rows calls use with the prediction for each of a bound table's rows, in order.
func Rows(p *model.Predictor, b *features.Binding, rows iter.Seq[int32], use func(row int, prediction []float64)) error {
	width, outputs := b.Layout.Width(), b.Target.Outputs()
	var encoder infer.Encoder
	var batch []int32
	flush := func() error {
		predictions, err := p.Predict(encoder.Encode(b, batch))
		for i := 0; i < len(batch) && err == nil; i++ {
			use(int(batch[i]), predictions[i*outputs:][:outputs])
		}
		batch = batch[:0]
		return err
	}
	for row := range rows {
		if batch = append(batch, row); len(batch)*(width+outputs) >= batchCells {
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
