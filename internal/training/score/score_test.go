package score

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
)

func measure(target *features.Target, answers, predictions []float64) *Scores {
	t, n := NewTally(target, ""), len(predictions)/len(answers)
	for row, answer := range answers {
		t.Add(answer, predictions[row*n:][:n], 1)
	}
	return t.Scores()
}

// Classes alternate, and one's chance is uniform on [0, 1) and the other's on [0.5, 1), for an area of 3/4.
func TestAUCOfManyRowsComesFromABoundedSample(t *testing.T) {
	tally, r := NewTally(&features.Target{Classes: []string{"a", "b"}, Shares: []float64{0.5, 0.5}, Positive: 1}, ""), rand.New(rand.NewPCG(1, 1))
	for row := range 1_200_000 {
		p := 1 - r.Float64()/float64(1+row%2)
		tally.Add(float64(row%2), []float64{1 - p, p}, 1)
	}
	if got := *tally.Scores().AUC; math.Abs(got-0.75) > 0.002 || len(tally.predictions) > maxProbabilities {
		t.Errorf("AUC %g from %d probabilities", got, len(tally.predictions))
	}
}

func spell(c *Classification) string {
	return fmt.Sprintf("%.4f %.4f %.4f %.4f %.4f %.4f %v", c.Accuracy, c.Precision, c.Recall, c.F1, *c.AUC, c.LogLoss, c.Confusion)
}

func TestTwoClasses(t *testing.T) {
	target := &features.Target{Classes: []string{"no", "yes"}, Shares: []float64{0.75, 0.25}, Positive: 1}
	s := measure(target, []float64{0, 0, 0, 1, 1}, []float64{0.9, 0.1, 0.4, 0.6, 0.3, 0.7, 0.4, 0.6, 0.2, 0.8})
	// Of the 6 pairs, 4 are ranked rightly and 1 is tied.
	if got, want := spell(s.Classification), "0.6000 0.5000 1.0000 0.6667 0.7500 0.5919 [[1 2] [0 2]]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got, want := spell(s.Baseline.Classification), "0.6000 0.0000 0.0000 0.0000 0.5000 0.7271 [[3 0] [2 0]]"; got != want {
		t.Errorf("baseline: got %s, want %s", got, want)
	}
	if text := s.String(); !strings.Contains(text, `no better than guessing: always answering "no" is right 60.0%`) {
		t.Errorf("no verdict in:\n%s", text)
	}
}

func TestMoreClassesAreAveragedOverThosePresent(t *testing.T) {
	target := &features.Target{Classes: []string{"a", "b", "c", "absent"}, Shares: []float64{0.4, 0.3, 0.2, 0.1}}
	s := measure(target, []float64{0, 0, 1, 2}, []float64{0.8, 0.1, 0.1, 0, 0.3, 0.6, 0.1, 0, 0.2, 0.5, 0.3, 0, 0.1, 0.1, 0.8, 0})
	if got, want := spell(s.Classification), "0.7500 0.8333 0.8333 0.7778 0.8889 0.5859 [[1 1 0 0] [0 1 0 0] [0 0 1 0] [0 0 0 0]]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRegression(t *testing.T) {
	s := measure(&features.Target{Center: 3}, []float64{1, 2, 6}, []float64{2, 2, 4})
	if math.Abs(s.RMSE-math.Sqrt(5.0/3)) > 1e-12 || s.MAE != 1 || math.Abs(*s.R2-9.0/14) > 1e-12 || *s.Baseline.R2 != 0 || s.Baseline.MAE != 2 {
		t.Errorf("got %+v and %+v", s.Regression, s.Baseline.Regression)
	}
	if strings.Contains(s.String(), "guessing") {
		t.Errorf("a good model is called out:\n%v", s)
	}
}

func TestUndefinedScoresAreNull(t *testing.T) {
	for want, s := range map[string]*Scores{
		`"auc":null`: measure(&features.Target{Classes: []string{"a", "b"}, Shares: []float64{0.5, 0.5}}, []float64{1}, []float64{1, 0}),
		`"r2":null`:  measure(&features.Target{}, []float64{0.1, 0.1, 0.1}, []float64{1, 2, 3}),
	} {
		if text, err := json.Marshal(s); !strings.Contains(string(text), want) || !strings.Contains(s.String(), "undefined") {
			t.Errorf("got %s (%v), want %s", text, err, want)
		}
	}
}

func TestThousandsOfClassesHaveScoresButNoMatrix(t *testing.T) {
	target := &features.Target{Classes: make([]string, 5000), Shares: make([]float64, 5000)}
	predictions := make([]float64, 2*5000)
	predictions[7], predictions[5000+7] = 1, 1
	if s := measure(target, []float64{7, 8}, predictions); s.Accuracy != 0.5 || s.Recall != 0.5 || s.Confusion != nil || !strings.Contains(s.String(), "too wide") {
		t.Errorf("got %v", s)
	}
}
