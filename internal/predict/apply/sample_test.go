package apply

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/lockstep-train/lockstep/internal/data/features"
)

func TestSampleIsEvenAndKeepsCellsWithTheirAnswers(t *testing.T) {
	var text strings.Builder
	text.WriteString("kind,x,y\n")
	for row := range 2000 {
		fmt.Fprintf(&text, "a,%d,%d\nb,-1,\n", row, row)
	}
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	s := NewSample(400, 2000)
	err := File{Path: path}.Offer(s, &features.Encoding{
		Numbers: []features.Number{{Name: "x", Scale: 1}}, Categories: []features.Category{{Name: "kind", Values: []string{"a"}}},
		Target: features.Target{Name: "y", Numeric: true},
	})
	if mean := stat.Mean(s.Answers, nil); err != nil || s.Len() != 400 || math.Abs(mean-1000) > 80 || fmt.Sprint(s.Columns) != "[[0] [1]]" {
		t.Fatalf("%d rows with a mean of %g and the columns %v: %v", s.Len(), mean, s.Columns, err)
	}
	for row, answer := range s.Answers {
		if x := s.Row(row)[0]; float64(x) != answer {
			t.Fatalf("row %d has %g beside %g", row, x, answer)
		}
	}
}
