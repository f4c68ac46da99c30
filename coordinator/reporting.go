package coordinator

import (
	"fmt"
	"path/filepath"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/report"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/s3"
	"github.com/lockstep-train/lockstep/internal/watch"
	"github.com/lockstep-train/lockstep/model"
)

// writeReport needs nothing that a finished run's directory and its table lack.
func (r *run) writeReport(m *outcome, predictor *model.Predictor) error {
	history, err := watch.ReadHistory(r.dir.File(rundir.Progress))
	if err != nil {
		return err
	}
	page := &report.Run{
		Header: r.header, Notes: r.notes, Split: r.rows, Settings: r.settings,
		Predictor: predictor, Digest: fmt.Sprintf("%x", m.digest), Command: r.options.command(),
		Steps: m.Steps, TrainedRows: int(m.RowsPerSecond * m.TrainSeconds), Seconds: m.TrainSeconds, History: history,
		KeptStart: m.KeptStart || m.Validation != nil && m.Validation.KeptStart, Diverged: m.Diverged,
	}
	if page.Data = r.options.Data; page.Data == "-" {
		page.Data = "standard input"
	} else if page.Data != "" && !s3.Is(page.Data) {
		page.Data = filepath.Base(page.Data)
	}

	own, tested := report.Scored{Scores: m.Holdout, Source: report.Held}, r.options.TestData != ""
	switch {
	case r.rows.Held > 0:
	case r.rows.Validation > 0:
		own.Source = report.Validation
	default:
		own.Source = report.Training
	}
	if r.rows.Held > 0 || !tested {
		if own.Scores == nil {
			if own.Scores, err = r.scoreKept(predictor, func(int, []float64) {}); err != nil {
				return err
			}
		}
		own.Offer = func(s *apply.Sample) error {
			s.Offer(r.binding, r.answers, r.kept)
			return nil
		}
		page.Scored = append(page.Scored, own)
	}
	if tested {
		page.Scored = append(page.Scored, report.Scored{Scores: m.Test, Source: report.Test, Offer: func(s *apply.Sample) error {
			return r.testData().Offer(s, predictor.Encoding)
		}})
	}
	return r.dir.Write(rundir.Report, page.Write)
}
