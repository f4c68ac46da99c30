package course

import (
	"fmt"

	"github.com/lockstep-train/lockstep/internal/console"
)

// A Summary says what the validation rows decided. Its JSON is part of metrics.json.
type Summary struct {
	Rows    int      `json:"rows"`
	Loss    float64  `json:"loss"` // of the blend
	Members []Result `json:"members"`
}

// A Result is one member's.
type Result struct {
	BestStep int     `json:"best_step"`
	LastStep int     `json:"last_step"`
	Loss     float64 `json:"loss"`
	Weight   float64 `json:"weight"`
}

// Summary returns nil unless a search has ended.
func (c *Course) Summary() *Summary {
	if c.Blend == nil {
		return nil
	}
	s := &Summary{Rows: c.run.Plan.Validation, Loss: c.Loss}
	for m, member := range c.Members {
		s.Members = append(s.Members, Result{member.BestStep, member.Validated, member.BestLoss, c.Blend.Weights[m]})
	}
	return s
}

func (s *Summary) String() string {
	lines := []string{"network\tbest step\tstopped at\tloss\tweight"}
	for m, r := range s.Members {
		lines = append(lines, fmt.Sprintf("%d\t%d\t%d\t%.4g\t%.2f", m+1, r.BestStep, r.LastStep, r.Loss, r.Weight))
	}
	return fmt.Sprintf("On %s, the blend has a loss of %.4g:\n%s", console.Count(s.Rows, "validation row"), s.Loss, console.Grid(2, lines...))
}
