package score

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/lockstep-train/lockstep/internal/console"
)

// widestMatrix is the most classes whose confusion matrix is still readable on a screen.
const widestMatrix = 30

// String sets the scores out for a person.
func (s *Scores) String() string {
	var text strings.Builder
	grid := func(flags uint, lines ...string) { text.WriteString(console.Grid(flags, lines...)) }
	row := func(name, format string, ours, guess *float64) string {
		if ours == nil || guess == nil {
			return name + "\tundefined\tundefined"
		}
		return fmt.Sprintf("%s\t"+format+"\t"+format, name, *ours, *guess)
	}
	const heading = "\tmodel\tconstant guess"

	if r, b := s.Regression, s.Baseline.Regression; r != nil {
		grid(0, heading, row("RMSE", "%.6g", &r.RMSE, &b.RMSE), row("MAE", "%.6g", &r.MAE, &b.MAE), row("R²", "%.4f", r.R2, b.R2))
		return text.String() + s.verdict()
	}
	c, b := s.Classification, s.Baseline.Classification
	grid(0, heading, row("accuracy", "%.4f", &c.Accuracy, &b.Accuracy), row("precision", "%.4f", &c.Precision, &b.Precision),
		row("recall", "%.4f", &c.Recall, &b.Recall), row("F1", "%.4f", &c.F1, &b.F1),
		row("AUC", "%.4f", c.AUC, b.AUC), row("log loss", "%.4f", &c.LogLoss, &b.LogLoss))
	if len(c.Classes) == 2 {
		fmt.Fprintf(&text, "Precision, recall and F1 are for the class %q.\n", c.Positive)
	} else {
		text.WriteString("Precision, recall, F1 and AUC are means over the classes.\n")
	}
	if len(c.Classes) > widestMatrix {
		text.WriteString("The confusion matrix is too wide to print.\n")
	} else {
		text.WriteString("\nConfusion matrix, with a line for each actual class and a column for each predicted one:\n")
		grid(tabwriter.AlignRight, s.matrix()...)
	}
	return text.String() + s.verdict()
}

// matrix ends each line with the one column that the constant guess fills.
func (s *Scores) matrix() []string {
	lines, guess := []string{"\t"}, s.guess()
	for i, class := range s.Classes {
		lines[0] += console.Printable(class) + "\t"
		line := console.Printable(class) + "\t"
		for _, count := range s.Confusion[i] {
			line += fmt.Sprint(count, "\t")
		}
		lines = append(lines, fmt.Sprint(line, s.Baseline.Confusion[i][guess], "\t"))
	}
	lines[0] += "   constant guess: " + console.Printable(s.Classes[guess]) + "\t"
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

// verdict calls out a model whose lead over the guess is within the guess's standard error, or under 1% of its RMSE.
func (s *Scores) verdict() string {
	const lead = "\nThis model is no better than guessing: "
	b := s.Baseline
	if s.Regression != nil {
		if s.RMSE < 0.99*b.RMSE {
			return ""
		}
		return fmt.Sprintf("%salways answering the training rows' mean has an RMSE of %.6g.\n", lead, b.RMSE)
	}
	if s.Accuracy-b.Accuracy > math.Sqrt(b.Accuracy*(1-b.Accuracy)/float64(s.Rows)) {
		return ""
	}
	guess := "the commonest class"
	if b.Confusion != nil {
		guess = strconv.Quote(s.Classes[s.guess()])
	}
	text := fmt.Sprintf("%salways answering %s is right %.1f%% of the time.\n", lead, guess, 100*b.Accuracy)
	if s.LogLoss < 0.95*b.LogLoss {
		text += "Its probabilities are better than the guess's, though, so use those rather than its predicted class.\n"
	} else if s.AUC != nil && *s.AUC > 0.75 { // as with balanced classes, which give up accuracy on purpose
		text += "That is by accuracy alone: its AUC shows that it does tell the classes apart.\n"
	}
	return text
}
