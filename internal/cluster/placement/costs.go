package placement

import (
	"math"
	"slices"
	"time"
)

// Costs are what has been measured of a cluster. They predict how long a step takes in any place, and a
// place that has been tried is believed instead. The zero value knows nothing, and takes all workers for equal.
type Costs struct {
	// SharedCores, unless 0, are those of the one machine that every worker is on. A fit may then
	// have any number of them in its worker, which is always faster than a group.
	SharedCores int

	link   Link
	speeds map[ID]*rate   // of one thread, in multiply-adds a second
	median float64        // of those, or 0 if they have changed
	groups []*groupTiming // the latest last
}

// A Link is the network between two machines.
type Link struct {
	RoundTrip      float64 // in seconds
	BytesPerSecond float64
}

// A rate is an amount over some seconds, of which about the last one counts.
type rate struct{ amount, seconds float64 }

func (r *rate) add(amount, seconds float64) {
	kept := math.Exp(-seconds)
	r.amount, r.seconds = kept*r.amount+amount, kept*r.seconds+seconds
}

// A groupTiming is the speed of a network of some size on a group of some size.
type groupTiming struct {
	work      float64
	workers   int
	allReduce bool

	steps   rate
	surplus float64 // its time outside the arithmetic, over the prediction
	at      time.Duration
}

const (
	// SettleAfter is the time of the steps by which a place is judged.
	SettleAfter = 150 * time.Millisecond

	// usualSpeed is about a core's with AVX2. It stands in until some worker has been timed.
	usualSpeed = 2e10

	// Threads that share a fit leave some of each step to one of them, and each adds some multiply-adds' worth of waiting.
	serialShare, threadWork = 0.05, 4e4

	// messageSeconds is what each worker of a group adds to a step, in handling its task and its answer.
	messageSeconds = 40e-6

	// packedShare of a gradient's bytes travel in an all-reduce.
	packedShare = 0.7

	// startSeconds is the part of a move that is not traffic: hearing of it, and making room.
	startSeconds = 0.01
)

// usualLink is 1 Gbit/s. It prices moves until the link has been timed, but no group is formed on it.
var usualLink = Link{200e-6, 125e6}

// NoteLink takes a timing of the link. The best is kept, since other traffic can only make one worse.
func (c *Costs) NoteLink(l Link) {
	if c.link == (Link{}) {
		c.link = l
	}
	c.link = Link{min(c.link.RoundTrip, l.RoundTrip), max(c.link.BytesPerSecond, l.BytesPerSecond)}
}

// Link returns the best that is known of it.
func (c *Costs) Link() Link {
	if c.link == (Link{}) {
		return usualLink
	}
	return c.link
}

// Note takes the time of some steps of a fit in a place. workers must include those of the place.
func (c *Costs) Note(f *Fit, place Place, workers []Worker, steps, seconds float64, now time.Duration) {
	if len(place.Workers) == 1 {
		if c.speeds == nil {
			c.speeds = map[ID]*rate{}
		}
		id := place.Workers[0]
		if c.speeds[id] == nil {
			c.speeds[id] = &rate{}
		}
		c.speeds[id].add(steps*f.Work/speedup(f, float64(place.Threads)), seconds)
		c.median = 0
		return
	}
	t := c.tried(f, len(place.Workers), place.AllReduce)
	if t == nil {
		t = &groupTiming{work: f.Work, workers: len(place.Workers), allReduce: place.AllReduce}
	}
	t.steps.add(steps, seconds)
	group := slices.DeleteFunc(slices.Clone(workers), func(w Worker) bool { return !slices.Contains(place.Workers, w.ID) })
	t.surplus, t.at = (t.steps.seconds/t.steps.amount-c.computing(f, group))/c.exchanging(f, len(group), place.AllReduce), now
	c.groups = append(slices.DeleteFunc(c.groups, func(other *groupTiming) bool { return other == t }), t)
}

// Expire forgets the workers that have gone, and old timings of groups, so that a group that was slow is tried again, ever more seldom.
func (c *Costs) Expire(workers []Worker, now time.Duration) {
	c.groups = slices.DeleteFunc(c.groups, func(t *groupTiming) bool { return now > 2*t.at+20*time.Second })
	for id := range c.speeds {
		if len(workers) > 0 && !slices.ContainsFunc(workers, func(w Worker) bool { return w.ID == id }) {
			delete(c.speeds, id)
		}
	}
}

func (c *Costs) tried(f *Fit, workers int, allReduce bool) *groupTiming {
	for _, t := range c.groups {
		if t.work == f.Work && t.workers == workers && t.allReduce == allReduce {
			return t
		}
	}
	return nil
}

// Timed reports whether any worker has been.
func (c *Costs) Timed() bool { return len(c.speeds) > 0 }

// WorthMeasuring reports whether any fit has long enough left for a faster worker or a group to be worth looking for.
func (c *Costs) WorthMeasuring(fits []Fit) bool {
	return c.Timed() && c.SharedCores == 0 && slices.ContainsFunc(fits, func(f Fit) bool { return len(f.Workers) > 0 && f.left()/c.speed(f.Workers[0]) > 2*leastGain })
}

// Untimed picks an idle worker whose speed is unknown, and the longest fit, to time it with a few steps of that.
// Without this, a fit would stay on a slow worker beside a fast one that has never had work.
func (c *Costs) Untimed(fits []Fit, workers []Worker) (fit int, worker ID, found bool) {
	for i := range fits {
		if fits[i].left() > fits[fit].left() {
			fit = i
		}
	}
	for _, w := range workers {
		if c.speeds[w.ID] == nil && !slices.ContainsFunc(fits, func(f Fit) bool { return slices.Contains(f.Workers, w.ID) }) {
			return fit, w.ID, c.WorthMeasuring(fits)
		}
	}
	return 0, 0, false
}

// speed is that of one of a worker's threads. One that has not been timed is taken to be like the median.
func (c *Costs) speed(id ID) float64 {
	if r := c.speeds[id]; r != nil {
		return r.amount / r.seconds
	} else if !c.Timed() {
		return usualSpeed
	} else if c.median > 0 {
		return c.median
	}
	var speeds []float64
	for _, r := range c.speeds {
		speeds = append(speeds, r.amount/r.seconds)
	}
	slices.Sort(speeds)
	c.median = speeds[len(speeds)/2]
	return c.median
}

// speedup is that of a fit on some threads, over one. A fit that has more than it can use leaves the rest idle.
func speedup(f *Fit, threads float64) float64 {
	threads = min(threads, max(math.Sqrt(f.Work/threadWork), 1))
	return 1 / (serialShare + (1-serialShare)/threads + (threads-1)*threadWork/f.Work)
}

// StepSeconds predicts a step of a fit on some workers, each with all its threads.
func (c *Costs) StepSeconds(f *Fit, workers []Worker, allReduce bool) float64 {
	if len(workers) == 1 {
		return c.computing(f, workers)
	} else if t := c.tried(f, len(workers), allReduce); t != nil {
		return t.steps.seconds / t.steps.amount
	}
	surplus := 1.0
	for _, t := range c.groups {
		if t.allReduce == allReduce {
			surplus = max(t.surplus, 0.5)
		}
	}
	return c.computing(f, workers) + surplus*c.exchanging(f, len(workers), allReduce)
}

// computing is a step's arithmetic, which ends when the worker with the most shards for its speed does.
func (c *Costs) computing(f *Fit, workers []Worker) float64 {
	n, total := float64(len(workers)), 0.0
	part := &Fit{Work: f.Work / n}
	for _, w := range workers {
		total += c.speed(w.ID) * speedup(part, float64(w.Threads))
	}
	return f.Work / total * math.Ceil(float64(f.Shards)/n) / (float64(f.Shards) / n)
}

// exchanging is the rest of a group's step. The coordinator's link carries each worker's weights and then each
// one's sum. A peer's carries twice the vector, less its own share, in both directions at once.
func (c *Costs) exchanging(f *Fit, workers int, allReduce bool) float64 {
	n, link := float64(workers), c.Link()
	if allReduce {
		return 2*link.RoundTrip + 2*n*messageSeconds + packedShare*2*(n-1)/n*f.Bytes/link.BytesPerSecond
	}
	return link.RoundTrip + n*messageSeconds + (2*n-1)*f.Bytes/link.BytesPerSecond
}

// MoveSeconds is how long a fit stands still when it moves to so many workers.
func (c *Costs) MoveSeconds(f *Fit, workers int) float64 {
	return startSeconds + float64(1+workers)*f.SnapshotBytes/c.Link().BytesPerSecond
}
