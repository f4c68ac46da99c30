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

	Classification *classificationDetail
	Regression     *regressionDetail
	Importance     *importance // nil if it would cost too much
	Learning       chart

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
		p.Classification = describeClassification(p.Main.Scores, p.Target)
	} else {
		p.Regression = describeRegression(p.Main.Tally)
	}
	if rows, passes := r.importanceBudget(p.Main.Rows); passes > 0 && rows > 1 {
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
	_, class := p.Main.Tally.Baseline()
	return p.Target.Classes[class]
}

// Mean returns the value that the constant guess answers.
func (p *reportPage) Mean() float64 {
	mean, _ := p.Main.Tally.Baseline()
	return mean
}

// Positives is how the positive one of two classes fared.
func (p *reportPage) Positives() score.Counts[int] { return p.Main.Tally.Counts(p.Target.Positive) }

// Bars returns the effects that get one.
func (p *reportPage) Bars() []effect { return first(2*listed, p.Importance.Effects) }

type scoreTable struct {
	Scored
	Lines []scoreLine
}

type scoreLine struct {
	Name, Model, Baseline, Meaning string
	Headline                       bool
}

// meanings has each score's, and then if it differs, that for more than two classes.
var meanings = map[string][]string{
	"accuracy":  {"The share of rows that it gets right."},
	"precision": {"Of the rows that it calls positive, the share that are.", "Of the rows that it puts in a class, the share that belong there, averaged over classes."},
	"recall":    {"Of the positive rows, the share that it finds.", "Of a class’s rows, the share that it finds, averaged over classes."},
	"F1":        {"Precision and recall in one number; 1 is perfect."},
	"AUC":       {"How often a positive row gets a higher probability than another; 1 is perfect.", "How well it ranks a class’s rows above the rest, averaged over classes; 1 is perfect."},
	"log loss":  {"The error of its probabilities; 0 is perfect."},
	"RMSE":      {"The size of a miss, with large ones counting more; 0 is perfect."},
	"MAE":       {"The average miss; 0 is perfect."},
	"R²":        {"The share of the variation that it explains; 1 is perfect."},
}

func tabulate(s Scored) scoreTable {
	t, many := scoreTable{Scored: s}, s.Classification != nil && len(s.Classes) > 2
	for _, l := range s.Lines() {
		spell := func(x *float64) string {
			switch {
			case x == nil:
				return "undefined"
			case l.InUnits:
				return significant(*x)
			case slices.Contains([]string{"accuracy", "precision", "recall"}, l.Name):
				return percent(*x)
			}
			return decimal(*x, 4)
		}
		meaning := meanings[l.Name]
		if many {
			meaning = meaning[len(meaning)-1:]
		}
		headline := l.Model != nil && !slices.Contains([]string{"precision", "recall", "log loss"}, l.Name)
		t.Lines = append(t.Lines, scoreLine{capital(l.Name), spell(l.Model), spell(l.Baseline), meaning[0], headline})
	}
	return t
}
