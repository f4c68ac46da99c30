package results

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/ui/report"
	"github.com/lockstep-train/lockstep/model"
)

// writeReport needs nothing that a finished run's directory and its table lack.
func (r *Writer) writeReport(m *Outcome, pool *infer.Pool) error {
	history, err := progress.ReadHistory(r.Dir.File(rundir.Progress))
	if err != nil {
		return err
	}
	page := &report.Run{
		Header: r.Header, Notes: r.Notes, Split: r.Rows, Settings: r.Settings,
		Model: &model.Model{Networks: m.Model.Networks, Encoding: pool.Encoding}, Pool: pool, Digest: fmt.Sprintf("%x", m.digest), Command: r.command(),
		Steps: m.Steps, TrainedRows: int(m.RowsPerSecond * m.TrainSeconds), Seconds: m.TrainSeconds, History: history,
		KeptStart: m.KeptStart || m.Validation != nil && m.Validation.KeptStart, Diverged: m.Diverged,
	}
	if page.Data = r.Options.Data; page.Data == "-" {
		page.Data = "standard input"
	} else if page.Data != "" && !s3.Is(page.Data) {
		page.Data = filepath.Base(page.Data)
	}

	own, tested := report.Scored{Scores: m.Holdout, Source: report.Held}, r.Options.TestData != ""
	switch {
	case r.Rows.Held > 0:
	case r.Rows.Validation > 0:
		own.Source = report.Validation
	default:
		own.Source = report.Training
	}
	if r.Rows.Held > 0 || !tested {
		if own.Scores == nil {
			if own.Scores, err = r.scoreKept(pool, nil, io.Discard); err != nil {
				return err
			}
		}
		own.Offer = func(s *apply.Sample) error {
			s.Offer(r.Binding, r.Answers, r.Kept)
			return nil
		}
		page.Scored = append(page.Scored, own)
	}
	if tested {
		page.Scored = append(page.Scored, report.Scored{Scores: m.Test, Source: report.Test, Offer: func(s *apply.Sample) error {
			return r.testData().Offer(s, pool.Encoding)
		}})
	}
	return r.Dir.Write(rundir.Report, page.Write)
}
