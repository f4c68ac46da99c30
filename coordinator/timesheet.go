package coordinator

import (
	"fmt"
	"time"
)

// A timesheet divides the time spent on gradients between arithmetic and everything else.
type timesheet struct {
	rounds           int
	total, computing time.Duration
	longest          time.Duration // of this round's computations so far
}

// computed notes the arithmetic behind a sum that counted. Workers overlap, so only the longest holds the round up.
func (t *timesheet) computed(d time.Duration) { t.longest = max(t.longest, d) }

func (t *timesheet) endRound(d time.Duration) {
	t.rounds, t.total, t.computing, t.longest = t.rounds+1, t.total+d, t.computing+min(t.longest, d), 0
}

func (t *timesheet) String() string {
	each := func(d time.Duration) float64 { return 1000 * d.Seconds() / float64(t.rounds) }
	text := fmt.Sprintf("A round took %.3g ms of computing and %.3g ms of exchanging and waiting.", each(t.computing), each(t.total-t.computing))
	if t.total > 2*t.computing {
		text += "\nThe workers mostly wait. A larger --batch gives them more to do for the same traffic, and a model this small may train faster without --workers."
	}
	return text
}
