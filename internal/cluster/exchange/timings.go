package exchange

import (
	"fmt"
	"math"
	"time"

	"github.com/lockstep-train/lockstep/internal/training/recipe"
)

// timings divide a cluster's rounds between computing, waiting for the slowest worker, and exchanging.
type timings struct {
	job                       *Job
	steps, allReduced         int
	stride                    int // of the exchange
	workers                   int // that answered the latest of them
	total, computing, waiting time.Duration
	work                      time.Duration // of all workers together, which is what one would need alone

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
	if steps > 0 { // a validation's time is spread over the steps
		t.steps, t.workers = t.steps+steps, t.answers
	}
	t.total, t.computing, t.waiting, t.work = t.total+d, t.computing+mean, t.waiting+longest-mean, t.work+t.sum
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
	switch {
	case exchanging > t.computing:
		if text += "\nMost of it is exchange."; t.job.Plan.Batch < t.job.Plan.Rows {
			text += " A larger --batch gives the workers more to do for the same traffic."
		}
	case 2*t.waiting > t.computing && t.stride > 1:
		text += "\nThe workers' loads are uneven. Give more --replicas, or a number of workers that divides them evenly."
	case 2*t.waiting > t.computing:
		text += "\nThe workers' loads are uneven. Give a larger --batch, which makes more shards, or a number of workers that divides the shards evenly."
	}
	text += t.modes(exchanging)
	if t.work < t.total {
		text += fmt.Sprintf("\nThe cluster is not paying for itself: one such worker would do the arithmetic in %.3g ms, so try it without --workers.", each(t.work))
	}
	return text
}

// bulky is the weights from which an exchange takes its time in bytes, and not in round trips.
const bulky = 1 << 15

// modes names the other ways to exchange that would make a run at least a fifth faster.
func (t *timings) modes(exchanging time.Duration) (text string) {
	gain := func(share float64) float64 { // if the exchange took this share of its time
		return t.total.Seconds() / (t.total.Seconds() - (1-share)*exchanging.Seconds())
	}
	// The coordinator's link carries each worker's weights, and then each one's sum. A peer's
	// carries twice the vector, less its own share, in both directions at once.
	n := float64(t.workers)
	if share := (n - 1) / (n * n); n > 1 && !t.job.Peers && t.stride == 1 && t.job.room() >= bulky && gain(share) >= 1.2 {
		text += fmt.Sprintf("\nIf the workers are on separate machines, --exchange peers should give the same model about %.1f times as fast.", gain(share))
	}
	// Averagings go through the coordinator, so peers' rounds would take that much longer.
	slower := 1.0
	if 2*t.allReduced > t.steps && n > 1 {
		slower = n * n / (n - 1)
	}
	const allowed = 0.1 // of the computing
	times := math.Ceil(slower * exchanging.Seconds() / (allowed * max(t.computing.Seconds(), 1e-9)))
	times = min(max(times, math.Ceil(leastSyncEvery/float64(t.stride))), float64(recipe.MaxSyncEvery/t.stride))
	if every := times * float64(t.stride); n > 1 && gain(slower/times) >= 1.2 && every <= float64(t.steps)/leastAveragings {
		text += fmt.Sprintf("\n--sync-every %.0f --replicas %d should be about %.1f times as fast. It gives another model, so compare its scores.", every, t.workers, gain(slower/times))
	}
	return text
}

// Replicas about match a synchronous run with this many averagings, and with this many steps between two, since each empties the moments.
const leastAveragings, leastSyncEvery = 20, 60
