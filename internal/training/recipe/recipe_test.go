package recipe

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func completed(t *testing.T, rows, columns int, args ...string) *Settings {
	s := Default()
	for pair := range slices.Chunk(args, 2) {
		if err := s.Set(strings.TrimPrefix(pair[0], "--"), pair[1]); err != nil {
			t.Fatal(err)
		}
	}
	s.Complete(Table{Rows: rows, Validation: rows / 9, Numbers: columns})
	return s
}

func TestLengthGrowsWithTheTableAndSuitsTheBatch(t *testing.T) {
	seen := 0
	for _, rows := range []int{150, 3000, 100_000, 3_000_000, 100_000_000} {
		s := completed(t, rows, 10)
		steps := s.Epochs * ((rows + s.Batch - 1) / s.Batch)
		if steps < 1000 || steps > 15_000 || s.Epochs*rows <= seen {
			t.Errorf("%d rows: %d epochs in batches of %d", rows, s.Epochs, s.Batch)
		}
		seen = s.Epochs * rows
	}
	if s := completed(t, 30_000, 10, "--batch", "full"); s.Epochs != 1000 {
		t.Errorf("%d full batches", s.Epochs)
	}
}

func TestAFlagOverridesEveryMember(t *testing.T) {
	s := completed(t, 5000, 10, "--members", "7", "--dropout", "0.33")
	seeds := map[uint64]bool{}
	for _, m := range s.Members {
		if seeds[m.Objective.Seed] = true; m.Objective.Dropout != 0.33 {
			t.Errorf("a member has dropout %g", m.Objective.Dropout)
		}
	}
	if len(seeds) != 7 || s.Members[0].Activation == s.Members[1].Activation {
		t.Errorf("%d seeds, or the members are alike", len(seeds))
	}
}

func TestPlainEmbedsOnlyWhenAsked(t *testing.T) {
	for flag := range inert {
		if _, listed := completed(t, 5000, 10, "--recipe", "plain").Values()[flag]; listed {
			t.Errorf("--%s is part of a plain run's identity", flag)
		}
	}
	if s := completed(t, 5000, 10, "--recipe", "plain", "--bins", "8", "--embedding", "4"); s.Gain != 1 || !s.Features.Embedded {
		t.Errorf("the gain is %g", s.Gain)
	}
}

func TestValidationTakesMoreWhereEvidenceIsScarce(t *testing.T) {
	for _, c := range []struct {
		counts []int
		rows   float64
	}{
		{[]int{5, 5}, 0}, {[]int{150}, 50}, {[]int{10_000}, 1000}, {[]int{19_800, 200}, 6666}, {[]int{990_000, 10_000}, 20_000},
		{[]int{100_000_000}, 50_000}, {slices.Repeat([]int{1000}, 1000), 2097},
	} {
		all := 0
		for _, n := range c.counts {
			all += n
		}
		if got := validationShare(c.counts, 1) * float64(all); math.Abs(got-c.rows) > 1e-6 {
			t.Errorf("%d rows in %d classes: %g validate, want %g", all, len(c.counts), got, c.rows)
		}
	}
}

func TestEmbeddingsShrinkAsColumnsMultiply(t *testing.T) {
	for _, columns := range []int{64, 192, 512, 5000} {
		s := completed(t, 5000, columns)
		if bins := s.Features.Bins; (bins == 0) != (columns > 512) || bins > 0 && columns*s.Embedding > 1024 {
			t.Errorf("%d columns: %d bins and %d units each", columns, bins, s.Embedding)
		}
	}
}

func TestReplicasFollowTheirDocumentedFormulas(t *testing.T) {
	for options, want := range map[string][5]float64{ // the outer rate and momentum, the share of the rate at steps 0 and 9, and the decay
		"--sync-every 200":                                 {2, 0.4, 0.05, 0.5, 1 / math.Sqrt2},
		"--sync-every 50 --replicas 4":                     {1.5, 0.55, 0.1 / math.Sqrt(6), 1 / math.Sqrt(6), 0.5},
		"--sync-every 5 --recipe plain":                    {1, 0, 0.2 / math.Sqrt2, 1 / math.Sqrt2, 1},
		"--sync-every 200 --outer-lr 1 --outer-momentum 0": {1, 0, 0.1 / math.Sqrt2, 1 / math.Sqrt2, 1},
		"--sync-every 200 --replicas 1":                    {1, 0, 0.1, 1, 1},
		"--sync-every 200 --optimizer sgd":                 {1, 0, 1, 1, 1},
	} {
		s := completed(t, 100_000, 10, strings.Fields(options+" --weight-decay 1")...)
		got := [5]float64{s.OuterRate, s.OuterMomentum, s.localShare(0), s.localShare(9), s.StepRule().WeightDecay}
		if !floats.EqualApprox(got[:], want[:], 1e-12) {
			t.Errorf("%s: got %v, want %v", options, got, want)
		}
	}
}
