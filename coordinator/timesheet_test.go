package coordinator

import (
	"strings"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

func TestTheTimesheetDividesAStepAndSaysWhatToChange(t *testing.T) {
	for _, c := range []struct {
		computing [2]time.Duration
		total     time.Duration
		says      []string // one for each line
	}{
		{[2]time.Duration{9, 11}, 14, []string{"10 ms of computing, 3 ms of exchanging and 1 ms of waiting"}},
		{[2]time.Duration{3, 17}, 18, []string{"7 ms of waiting", "uneven"}},
		{[2]time.Duration{2, 2}, 9, []string{"7 ms of exchanging", "larger --batch", "in 4 ms, so try it without --workers"}},
	} {
		sheet := timesheet{run: &wire.Run{Plan: shard.Plan{Rows: 2, Batch: 1}}}
		for range 3 {
			sheet.computed(time.Second) // in an attempt that is void
			sheet.begin()
			sheet.computed(c.computing[0] * time.Millisecond)
			sheet.computed(c.computing[1] * time.Millisecond)
			sheet.endRound(c.total*time.Millisecond, &wire.Round{})
		}
		lines := strings.Split(sheet.String(), "\n")
		for i, want := range c.says {
			if len(lines) != len(c.says) || !strings.Contains(lines[i], want) {
				t.Errorf("got %q, want %q", lines, c.says)
			}
		}
	}
}

// Four workers compute for 2 ms, and the coordinator's link then needs 32.
func TestTheTimesheetEstimatesOtherModes(t *testing.T) {
	net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{300, 300, 2}, Hidden: nn.ReLU, Output: nn.Softmax})
	sheet := timesheet{run: &wire.Run{Members: []nn.Member{{Network: net}}}}
	for range 4000 {
		sheet.begin()
		for range 4 {
			sheet.computed(2 * time.Millisecond)
		}
		sheet.endRound(34*time.Millisecond, &wire.Round{})
	}
	for _, want := range []string{"--exchange peers should give the same model about 4.2 times", "--sync-every 160 --replicas 4 should be about 15.5 times"} {
		if !strings.Contains(sheet.String(), want) {
			t.Errorf("got %q, want %q", &sheet, want)
		}
	}
}

func TestTheTimesheetAdvisesOnlyWhatTheFlagTakesAndAccuracyAllows(t *testing.T) {
	for total, want := range map[time.Duration]string{5000 * time.Second: "--sync-every 10000 ", 2 * time.Second: "--sync-every 60 "} {
		sheet := timesheet{run: &wire.Run{}, steps: 1e7, stride: 1, workers: 2, total: total, computing: time.Second}
		if !strings.Contains(sheet.String(), want) {
			t.Errorf("got %q, want %q", &sheet, want)
		}
	}
}
