package infer

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/nn"
)

func TestCallersInADynamicBatchGetTheirOwnRowsAndErrors(t *testing.T) {
	const factor, wild, callers = 1 << 100, 1e12, 100
	net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{1, 1}, Hidden: nn.ReLU, Output: nn.Linear})
	weights := make([]float32, net.Size())
	weights[0] = factor
	cpu, _ := nn.NewCPU(1, "")
	defer cpu.Close()
	pool := NewPool(cpu, []nn.Trained{{Network: net, Weights: weights}}, &features.Encoding{Numbers: []features.Number{{Scale: 1}}, Target: features.Target{Scale: 1.0 / factor}})
	pool.DynamicBatching = true

	var started, all sync.WaitGroup
	started.Add(callers)
	held := pool.borrow() // so that batches fill
	for caller := range callers {
		all.Go(func() {
			numbers := []float64{float64(caller), 0.5, -float64(caller)}[:1+caller%3]
			if caller == 50 {
				numbers[1] = wild
			}
			rows := &table.Table{Rows: len(numbers), Columns: []*table.Column{{Numbers: numbers}}}
			started.Done()
			var got []float64
			line := Pipeline{Pool: pool, Prepare: func(p *Part) { got = append(got, p.Predictions...) }}
			err := line.Run(pool.Batch(rows))
			if cell, _ := errors.AsType[*table.CellError](err); caller == 50 && (cell == nil || cell.Row != 1) || caller != 50 && (err != nil || !slices.Equal(got, numbers)) {
				t.Errorf("%v gave %v (%v)", numbers, got, err)
			}
		})
	}
	started.Wait()
	pool.giveBack(held)
	all.Wait()
}
