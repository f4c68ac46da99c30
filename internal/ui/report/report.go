package report

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/internal/training/score"
	"github.com/lockstep-train/lockstep/model"
)

// A Run is a finished run, as its report needs it.
type Run struct {
	Data     string          // the table's name; empty for the synthetic sample
	Header   []string        // all its columns
	Notes    []features.Note // what was said of them
	Split    *split.Split
	Settings *recipe.Settings

	Model     *model.Model
	Pool      *infer.Pool // predicts with it
	KeptStart bool        // it is the model of --init, unchanged
	Diverged  int         // of its members
	Digest    string      // the SHA-256 of the model's file
	Command   string

	Steps, TrainedRows int // a row counts each time that it is learnt from
	Seconds            float64
	History            progress.History

	// Scored is never empty. The first is described in detail.
	Scored []Scored
}

// A Source is the kind of rows that were scored, as the report calls it.
type Source string

// The sources. The last two shaped the model, so they flatter it.
const (
	Held       Source = "held-out"
	Test       Source = "test"
	Validation Source = "validation"
	Training   Source = "training"
)

// Scored is the model's scores on some rows.
type Scored struct {
	*score.Scores
	Source Source
	Offer  func(*apply.Sample) error // shows a sample the same rows
}

// Fair reports whether the rows had no part in making the model.
func (s Scored) Fair() bool { return s.Source == Held || s.Source == Test }

// Count spells the number and kind of the rows.
func (s Scored) Count() string { return count(s.Rows, string(s.Source)+" row") }

// Rows counts those of the table that were used.
func (r *Run) Rows() int { return r.Split.Fitting() + r.Split.Held }

// reportPage is what the template is given.
type reportPage struct {
	*Run
	Target  *features.Target
	Main    Scored
	Verdict string
	Tables  []scoreTable

	Classes    *classDetail
	Amounts    *amountDetail
	Importance *importance // nil if it would cost too much
	Learning   chart

	Columns, MoreColumns []*column
	General, Warnings    []string
}

// shownColumns is about two screens. Of more, those in use come first, and the rest are folded away.
const shownColumns = 40

var reportTemplate = parse("report.html")

// Write writes the report, which needs no other file and runs no script.
func (r *Run) Write(out io.Writer) error {
	p := &reportPage{Run: r, Target: &r.Model.Encoding.Target, Main: r.Scored[0]}
	p.Verdict = strings.TrimSpace(p.Main.Verdict())
	for _, s := range r.Scored {
		p.Tables = append(p.Tables, tabulate(s))
	}
	if p.Target.Classes != nil {
		p.Classes = describeClasses(p.Main.Scores, p.Target)
	} else {
		p.Amounts = describeAmounts(p.Main.Tally)
	}
	if rows, passes := r.afford(p.Main.Rows); passes > 0 && rows > 1 {
		sample := apply.NewSample(rows, p.Main.Rows)
		err := p.Main.Offer(sample)
		if err == nil {
			p.Importance, err = measureImportance(r.Pool, sample, passes)
		}
		if err != nil {
			return err
		}
	}
	p.Learning = learningChart(r.History, r.Steps)
	p.Columns, p.General, p.Warnings = r.describeColumns()
	if len(p.Columns) > shownColumns {
		used := slices.DeleteFunc(slices.Clone(p.Columns), func(c *column) bool { return c.Unused })
		p.Columns = slices.Concat(used, slices.DeleteFunc(p.Columns, func(c *column) bool { return !c.Unused }))
		p.Columns, p.MoreColumns = p.Columns[:shownColumns], p.Columns[shownColumns:]
	}

	buffered := bufio.NewWriterSize(out, 1<<16)
	if err := reportTemplate().Execute(buffered, p); err != nil {
		return err
	}
	return buffered.Flush()
}

// Commonest returns the class that the constant guess answers.
func (p *reportPage) Commonest() string {
	_, class := p.Main.Tally.Guess()
	return p.Target.Classes[class]
}

// Mean returns the amount that the constant guess answers.
func (p *reportPage) Mean() float64 {
	mean, _ := p.Main.Tally.Guess()
	return mean
}

// Positives is how the positive one of two classes fared.
func (p *reportPage) Positives() score.Outcome { return p.Main.Tally.Outcome(p.Target.Positive) }

// Bars returns the effects that get one.
func (p *reportPage) Bars() []effect { return first(2*listed, p.Importance.Effects) }
