package score

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/lockstep-train/lockstep/internal/phrase"
)

// WidestMatrix is the most classes whose confusion matrix is still readable on a screen.
const WidestMatrix = 30

// A Line is one score beside the constant guess's. Either is nil where it is undefined.
type Line struct {
	Name            string
	Model, Baseline *float64
	InUnits         bool // of the target, rather than a pure number
}

// Lines lists the scores that suit the task.
func (s *Scores) Lines() []Line {
	if r, b := s.Regression, s.Baseline.Regression; r != nil {
		return []Line{{"RMSE", &r.RMSE, &b.RMSE, true}, {"MAE", &r.MAE, &b.MAE, true}, {"R²", r.R2, b.R2, false}}
	}
	c, b := s.Classification, s.Baseline.Classification
	return []Line{
		{"accuracy", &c.Accuracy, &b.Accuracy, false}, {"precision", &c.Precision, &b.Precision, false}, {"recall", &c.Recall, &b.Recall, false},
		{"F1", &c.F1, &b.F1, false}, {"AUC", c.AUC, b.AUC, false}, {"log loss", &c.LogLoss, &b.LogLoss, false},
	}
}

// ByName returns the model's scores that are defined, or nil if s is.
func (s *Scores) ByName() map[string]float64 {
	if s == nil {
		return nil
	}
	named := map[string]float64{}
	for _, l := range s.Lines() {
		if l.Model != nil {
			named[l.Name] = *l.Model
		}
	}
	return named
}

// String sets the scores out for a person.
func (s *Scores) String() string {
	var text strings.Builder
	grid := func(flags uint, lines ...string) { text.WriteString(phrase.Grid(flags, lines...)) }
	lines := []string{"\tmodel\tconstant guess"}
	for _, l := range s.Lines() {
		switch {
		case l.Model == nil || l.Baseline == nil:
			lines = append(lines, l.Name+"\tundefined\tundefined")
		case l.InUnits:
			lines = append(lines, fmt.Sprintf("%s\t%.6g\t%.6g", l.Name, *l.Model, *l.Baseline))
		default:
			lines = append(lines, fmt.Sprintf("%s\t%.4f\t%.4f", l.Name, *l.Model, *l.Baseline))
		}
	}
	grid(0, lines...)
	c := s.Classification
	if s.Weight != "" {
		fmt.Fprintf(&text, "Scores are weighted by %q.\n", s.Weight)
	}
	if c == nil {
		return text.String() + s.Verdict()
	}
	if len(c.Classes) == 2 {
		fmt.Fprintf(&text, "Precision, recall and F1 are for the class %q.\n", c.Positive)
	} else {
		text.WriteString("Precision, recall, F1 and AUC are means over the classes.\n")
	}
	if len(c.Classes) > WidestMatrix {
		text.WriteString("The confusion matrix is too wide to print.\n")
	} else {
		text.WriteString("\nConfusion matrix, with a line for each actual class and a column for each predicted one:\n")
		grid(tabwriter.AlignRight, s.matrix()...)
	}
	return text.String() + s.Verdict()
}

// matrix ends each line with the one column that the constant guess fills.
func (s *Scores) matrix() []string {
	lines, guess := []string{"\t"}, s.guess()
	for i, class := range s.Classes {
		lines[0] += phrase.Printable(class) + "\t"
		line := phrase.Printable(class) + "\t"
		for _, count := range s.Confusion[i] {
			line += fmt.Sprint(count, "\t")
		}
		lines = append(lines, fmt.Sprint(line, s.Baseline.Confusion[i][guess], "\t"))
	}
	lines[0] += "   constant guess: " + phrase.Printable(s.Classes[guess]) + "\t"
	return lines
}

// guess returns the class that the baseline always predicts.
func (s *Scores) guess() int {
	for _, counts := range s.Baseline.Confusion {
		for class, count := range counts {
			if count > 0 {
				return class
			}
		}
	}
	return 0
}

// Verdict calls out a model that is no better than guessing, or whose predicted classes are not. It is empty for any other.
func (s *Scores) Verdict() string {
	const lead = "\nThis model is no better than guessing: "
	b := s.Baseline
	if leads := s.Regression != nil && s.RMSE < b.RMSE || s.Classification != nil && s.Accuracy > b.Accuracy; leads && s.Guessing && s.Rows < leastRows {
		return "\nSo few rows cannot show whether the model's lead is more than chance.\n"
	}
	if s.Regression != nil {
		if !s.Guessing {
			return ""
		}
		return fmt.Sprintf("%salways answering the training rows' mean has an RMSE of %.6g, and chance explains any lead over that.\n", lead, b.RMSE)
	}
	guess := "the commonest class"
	if b.Confusion != nil {
		guess = strconv.Quote(s.Classes[s.guess()])
	}
	always := fmt.Sprintf("always answering %s is right %.1f%% of the time", guess, 100*b.Accuracy)
	switch {
	case s.Guessing && s.AUC == nil:
		return "\nThese rows are all of one class, so they cannot show whether the model tells classes apart, and they have no AUC.\n"
	case s.Guessing:
		return lead + always + ", and chance explains any lead over that.\n"
	case s.Accuracy <= b.Accuracy && *s.AUC > 0.75 && math.Abs(s.LogLoss/b.LogLoss-1) < 0.01: // its probabilities hardly vary
		return "\nThis model's classes and probabilities are no better than guessing: " + always + ". Yet it ranks the rows well, so it has learned only part of the way.\n"
	case s.Accuracy <= b.Accuracy:
		return "\nThis model tells the classes apart, but its predicted class does not show it: " + always + ". Rank the rows by its probabilities, or choose a threshold.\n"
	}
	return ""
}
