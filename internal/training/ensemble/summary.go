package ensemble

import (
	"fmt"

	"github.com/lockstep-train/lockstep/internal/phrase"
)

// A Summary says what the validation rows decided. Its JSON is part of metrics.json.
type Summary struct {
	Rows    int      `json:"rows"`
	Loss    float64  `json:"loss"` // of the ensemble
	Members []Result `json:"members"`

	StartLoss *float64 `json:"start_loss,omitempty"` // of the model that the run continued from
	KeptStart bool     `json:"kept_start,omitempty"` // that model is the outcome
}

// A Result is one member's.
type Result struct {
	BestStep int     `json:"best_step"`
	LastStep int     `json:"last_step"`
	Loss     float64 `json:"loss"`
	Weight   float64 `json:"weight"`
	Diverged bool    `json:"diverged,omitempty"`
}

// Summary returns nil unless a search has ended.
func (t *Training) Summary() *Summary {
	if t.Weights == nil || t.validation == nil {
		return nil
	}
	s := &Summary{Rows: t.plan.Validation, Loss: t.Loss, StartLoss: t.StartLoss, KeptStart: t.KeptStart}
	for m, member := range t.Members {
		s.Members = append(s.Members, Result{member.BestStep, member.Validated, member.BestLoss, t.Weights.Members[m], member.Diverged})
	}
	return s
}

func (s *Summary) String() string {
	rows, before := phrase.Count(s.Rows, "validation row"), ""
	if s.KeptStart {
		return fmt.Sprintf("On %s, nothing did better than the starting model's loss of %.4g, so that model is kept.", rows, s.Loss)
	} else if s.StartLoss != nil {
		before = fmt.Sprintf(", where the starting model had %.4g", *s.StartLoss)
	}
	lines := []string{"network\tbest step\tstopped at\tloss\tweight"}
	for m, r := range s.Members {
		if r.Diverged && r.Weight == 0 {
			lines = append(lines, fmt.Sprintf("%d\t-\t-\tdiverged\t0.00", m+1))
		} else {
			lines = append(lines, fmt.Sprintf("%d\t%d\t%d\t%.4g\t%.2f", m+1, r.BestStep, r.LastStep, r.Loss, r.Weight))
		}
	}
	return fmt.Sprintf("On %s, the ensemble has a loss of %.4g%s:\n%s", rows, s.Loss, before, phrase.Grid(2, lines...))
}
