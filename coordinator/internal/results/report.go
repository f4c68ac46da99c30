package results

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/phrase"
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

// command returns the line that trains the same model, with the options that came from the environment or
// --config spelt out. It has only those that say what to read and what to train, so no address or token.
func (r *Writer) command() string {
	words, o := []string{"coordinator"}, r.Options
	files := option.List{option.New(option.String(&o.Data), "data", ""), option.New(option.String(&o.TestData), "test-data", ""), option.New(option.String(&r.Settings.Target), "target", "")}
	reading := slices.DeleteFunc(append(files, o.Reading.List()...), func(o option.Option) bool { return o.String() == "" || o.Type() == "bool" && o.String() == "false" })
	given := slices.SortedFunc(slices.Values(r.Settings.Given()), func(a, b option.Option) int { return strings.Compare(a.Name, b.Name) })
	for _, o := range append(reading, slices.DeleteFunc(given, func(o option.Option) bool { return o.Name == "target" })...) {
		if o.Type() == "bool" {
			words = append(words, "--"+o.Name+"="+o.String())
		} else {
			words = append(words, "--"+o.Name, phrase.ShellWord(o.String()))
		}
	}
	return strings.Join(words, " ")
}
