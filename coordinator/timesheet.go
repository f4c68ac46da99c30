package coordinator

import (
	"fmt"
	"time"
)

// A timesheet divides a cluster's rounds between computing, waiting for the slowest worker, and exchanging.
type timesheet struct {
	rounds                    int
	total, computing, waiting time.Duration
	work                      time.Duration // of all workers together, which is what one would need alone

	// These are of the round in progress.
	answers      int
	sum, longest time.Duration
}

// computed notes the arithmetic behind a sum that counted.
func (t *timesheet) computed(d time.Duration) {
	t.answers, t.sum, t.longest = t.answers+1, t.sum+d, max(t.longest, d)
}

// endRound takes the round's whole time. Whatever the slowest worker did not spend computing was exchange.
func (t *timesheet) endRound(d time.Duration) {
	longest := min(t.longest, d)
	mean := min(t.sum/time.Duration(max(t.answers, 1)), longest)
	*t = timesheet{rounds: t.rounds + 1, total: t.total + d, computing: t.computing + mean, waiting: t.waiting + longest - mean, work: t.work + t.sum}
}

func (t *timesheet) String() string {
	each := func(d time.Duration) float64 { return 1000 * d.Seconds() / float64(t.rounds) }
	exchanging := t.total - t.computing - t.waiting
	text := fmt.Sprintf("A step took %.3g ms of computing, %.3g ms of exchanging and %.3g ms of waiting for the slowest worker.", each(t.computing), each(exchanging), each(t.waiting))
	if exchanging > t.computing {
		text += "\nMost of it is exchange. A larger --batch gives the workers more to do for the same traffic."
	} else if 2*t.waiting > t.computing {
		text += "\nThe workers' loads are uneven. A larger --batch makes more shards, which divide more evenly; so does a count of workers that divides the shards."
	}
	if t.work < t.total {
		text += fmt.Sprintf("\nThe cluster is not paying for itself: one such worker would do the arithmetic in %.3g ms, so try it without --workers.", each(t.work))
	}
	return text
}
