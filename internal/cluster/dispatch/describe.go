package dispatch

import (
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// Describe returns what placing a fit needs to know.
func Describe(m nn.Member, f *fit.Fit, validation *fit.Validation) placement.Fit {
	// Each unit's activation, and each weight's update, cost about as much as this many multiply-adds.
	const perUnit, perWeight = 60, 40
	row := 0
	for i, l := range m.Layers {
		row += 3*l.Weight.Rows*l.Weight.Columns + perUnit*m.Widths[i]
	}
	bytes := float64(4 * m.Size())
	return placement.Fit{
		Steps: float64(validation.StepsLeft(f)), Work: float64(f.Plan.Batch)*float64(row) + perWeight*float64(m.Size()),
		Bytes: bytes, SnapshotBytes: bytes * float64(m.Rule.Vectors()+1), Shards: f.Plan.Shards,
	}
}
