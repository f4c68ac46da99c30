package apply

import (
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
)

func TestCSV(t *testing.T) {
	for _, c := range []struct {
		target      features.Target
		kept        string
		predictions []float64
		want        string
	}{
		{features.Target{Classes: []string{"a,b", "=1+1"}}, "@SUM(A1)", []float64{0.25, 0.75}, "'=id,prediction,\"probability_a,b\",probability_=1+1\n'@SUM(A1),'=1+1,0.25,0.75\n"},
		{features.Target{Classes: []string{"-1", "+"}}, "-2,5", []float64{0.5, 0.5}, "'=id,prediction,probability_-1,probability_+\n\"-2,5\",-1,0.5,0.5\n"},
		{features.Target{Scale: 1}, "x", []float64{1700000000.125}, "'=id,prediction\nx,1700000000.1250000\n"},
		{features.Target{Scale: 1e-6}, "x", []float64{-1.25e-6}, "'=id,prediction\nx,-0.0000012500000\n"},
	} {
		if got := string(CSV(&c.target, []string{"=id"}).Append(nil, 0, []string{c.kept}, c.predictions)); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
