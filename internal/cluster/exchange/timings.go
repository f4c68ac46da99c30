package exchange

import (
	"fmt"
	"time"
)

// timings divide a cluster's rounds between computing, waiting for the slowest worker, and exchanging.
type timings struct {
	steps, allReduced         int
	total, computing, waiting time.Duration

	// These are of the attempt in progress.
	answers      int
	sum, longest time.Duration
}

// begin starts the count of an attempt. The answers to a void one are no part of the round's work.
func (t *timings) begin() { t.answers, t.sum, t.longest = 0, 0, 0 }

// computed notes the arithmetic behind a sum that counted.
func (t *timings) computed(d time.Duration) {
	t.answers, t.sum, t.longest = t.answers+1, t.sum+d, max(t.longest, d)
}

// endRound takes the round's whole time. Whatever the slowest worker did not spend computing was exchange.
func (t *timings) endRound(d time.Duration, steps int) {
	longest := min(t.longest, d)
	mean := min(t.sum/time.Duration(max(t.answers, 1)), longest)
	t.steps += steps // a validation's time is spread over the steps
	t.total, t.computing, t.waiting = t.total+d, t.computing+mean, t.waiting+longest-mean
}

func (t *timings) String() string {
	if t.steps == 0 {
		return ""
	}
	each := func(d time.Duration) float64 { return 1000 * d.Seconds() / float64(t.steps) }
	exchanging := t.total - t.computing - t.waiting
	text := fmt.Sprintf("A step took %.3g ms of computing, %.3g ms of exchanging and %.3g ms of waiting for the slowest worker.", each(t.computing), each(exchanging), each(t.waiting))
	if t.allReduced > 0 {
		text += fmt.Sprintf(" The workers took %.0f%% of the steps by all-reduce.", 100*float64(t.allReduced)/float64(t.steps))
	}
	return text
}
