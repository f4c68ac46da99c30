package coordinator

import (
	"strings"
	"testing"
	"time"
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
		var sheet timesheet
		for range 3 {
			sheet.computed(c.computing[0] * time.Millisecond)
			sheet.computed(c.computing[1] * time.Millisecond)
			sheet.endRound(c.total * time.Millisecond)
		}
		lines := strings.Split(sheet.String(), "\n")
		for i, want := range c.says {
			if len(lines) != len(c.says) || !strings.Contains(lines[i], want) {
				t.Errorf("got %q, want %q", lines, c.says)
			}
		}
	}
}
