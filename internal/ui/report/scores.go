package report

import "slices"

type scoreTable struct {
	Scored
	Lines []scoreLine
}

type scoreLine struct {
	Name, Ours, Guess, Meaning string
	Headline                   bool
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
				return amount(*x)
			case slices.Contains([]string{"accuracy", "precision", "recall"}, l.Name):
				return percent(*x)
			}
			return decimal(*x, 4)
		}
		meaning := meanings[l.Name]
		if many {
			meaning = meaning[len(meaning)-1:]
		}
		headline := l.Ours != nil && !slices.Contains([]string{"precision", "recall", "log loss"}, l.Name)
		t.Lines = append(t.Lines, scoreLine{capital(l.Name), spell(l.Ours), spell(l.Guess), meaning[0], headline})
	}
	return t
}
