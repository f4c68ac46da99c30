package coordinator

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/report"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/s3"
	"github.com/lockstep-train/lockstep/internal/score"
	"github.com/lockstep-train/lockstep/internal/split"
	"github.com/lockstep-train/lockstep/internal/watch"
	"github.com/lockstep-train/lockstep/model"
)

// ownRows is the most training rows that are scored for want of any others.
const ownRows = 4096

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
	}
	if page.Data = r.options.Data; page.Data == "-" {
		page.Data = "standard input"
	} else if page.Data != "" && !s3.Is(page.Data) {
		page.Data = filepath.Base(page.Data)
	}

	own, tested := report.Scored{Scores: m.Holdout, Source: report.Held}, r.options.TestData != ""
	var rows iter.Seq[int32]
	switch {
	case r.rows.Held > 0:
		rows = r.rows.Rows(split.Held)
	case tested:
	case r.rows.Validation > 0:
		own.Source, rows = report.Validation, r.rows.Rows(split.Validation)
	default:
		own.Source, rows = report.Training, slices.Values(r.rows.Sample(ownRows))
	}
	if rows != nil {
		if own.Scores == nil || own.Tally == nil { // this process has not scored them
			tally := score.NewTally(&r.binding.Target)
			err := apply.Rows(predictor, r.binding, rows, func(row int, prediction []float64) { tally.Add(r.answers.At(row), prediction) })
			if err != nil {
				return err
			}
			own.Scores = tally.Scores()
		}
		own.Offer = func(s *apply.Sample) error {
			s.Offer(r.binding, r.answers, rows)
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
