package exchange

import (
	"strings"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/nn"
)

func TestTimingsDivideAStepAndSayWhatToChange(t *testing.T) {
	for _, c := range []struct {
		computing [2]time.Duration
		total     time.Duration
		says      []string // one for each line
	}{
		{[2]time.Duration{9, 11}, 14, []string{"10 ms of computing, 3 ms of exchanging and 1 ms of waiting"}},
		{[2]time.Duration{3, 17}, 18, []string{"7 ms of waiting", "uneven"}},
		{[2]time.Duration{2, 2}, 9, []string{"7 ms of exchanging", "larger --batch", "in 4 ms, so try it without --workers"}},
	} {
		spent := timings{stride: 1, job: &Job{Plan: shard.Plan{Rows: 2, Batch: 1}}}
		for range 3 {
			spent.computed(time.Second) // in an attempt that is void
			spent.begin()
			spent.computed(c.computing[0] * time.Millisecond)
			spent.computed(c.computing[1] * time.Millisecond)
			spent.endRound(c.total*time.Millisecond, 1)
		}
		lines := strings.Split(spent.String(), "\n")
		for i, want := range c.says {
			if len(lines) != len(c.says) || !strings.Contains(lines[i], want) {
				t.Errorf("got %q, want %q", lines, c.says)
			}
		}
	}
}

// Four workers compute for 2 ms, and the coordinator's link then needs 32.
func TestTimingsEstimateOtherModes(t *testing.T) {
	net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{300, 300, 2}, Hidden: nn.ReLU, Output: nn.Softmax})
	spent := timings{stride: 1, job: &Job{Members: []nn.Member{{Network: net}}}}
	for range 4000 {
		spent.begin()
		for range 4 {
			spent.computed(2 * time.Millisecond)
		}
		spent.endRound(34*time.Millisecond, 1)
	}
	for _, want := range []string{"--exchange peers should give the same model about 4.2 times", "--sync-every 160 --replicas 4 should be about 15.5 times"} {
		if !strings.Contains(spent.String(), want) {
			t.Errorf("got %q, want %q", &spent, want)
		}
	}
}

func TestTimingsAdviseOnlyWhatTheFlagTakesAndAccuracyAllows(t *testing.T) {
	for total, want := range map[time.Duration]string{5000 * time.Second: "--sync-every 10000 ", 2 * time.Second: "--sync-every 60 "} {
		spent := timings{stride: 1, job: &Job{}, steps: 1e7, workers: 2, total: total, computing: time.Second}
		if !strings.Contains(spent.String(), want) {
			t.Errorf("got %q, want %q", &spent, want)
		}
	}
}
