package placement

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Fit is what placing one needs to know.
type Fit struct {
	Steps                float64 // that it is expected to take yet
	Work                 float64 // of a step, in multiply-adds
	Bytes, SnapshotBytes float64 // of its weights, and of all that moves with it
	Shards               int

	Place
	Timed time.Duration // in that place
	hops  int           // from one worker straight to another
}

// MoveTo follows a move of the plan's.
func (f *Fit) MoveTo(to Place) {
	if to.Moved(f.Place) {
		if f.Timed = 0; len(f.Workers) == 1 && len(to.Workers) == 1 {
			f.hops++
		}
	}
	f.Place = to
}

// settling reports whether the fit has a place that cannot yet be judged.
func (f *Fit) settling() bool { return len(f.Workers) > 0 && f.Timed < SettleAfter }

// mayHop reports whether the fit waits, or has stayed long enough to change workers: twice as long after each time, up to ten seconds.
// A network that is quicker than its work suggests makes any worker look fast, and must not be chased from one to the next.
func (f *Fit) mayHop() bool { return len(f.Workers) == 0 || f.Timed >= SettleAfter<<min(f.hops, 6) }

// A Worker is one that can be given fits.
type Worker struct {
	ID      ID
	Threads int
	Peers   bool // it can all-reduce
}

// A Place is where a fit runs: on some threads of one worker, on all those of a group, or nowhere.
type Place struct {
	Workers   []ID
	Threads   int // of the one worker
	AllReduce bool
}

// Moved reports whether two places differ in more than their threads.
func (p Place) Moved(other Place) bool {
	return !slices.Equal(p.Workers, other.Workers) || p.AllReduce != other.AllReduce
}

// A Move gives a fit another place.
type Move struct {
	Fit int // its index
	To  Place
	Why string // completes "... because", and is empty if only the threads change
}

const (
	// faster is the gain in speed for which a fit changes workers. Timings are noisy, and differ by network.
	faster = 1.4

	// A fit takes another's thread once it needs this share of the run's remaining time, so long before it
	// must, since early stopping makes every length a guess. It must be longer than the other by a share of that time too.
	urgentShare, longerShare = 0.5, 0.25

	// gainPerMove is the seconds that a move must promise for each that it costs.
	gainPerMove = 3

	// leastGain is the seconds that a faster worker must promise, since speeds over a shorter time are mostly noise.
	leastGain = 0.25
)

// A plan is the places of all fits, while they are being changed.
type plan struct {
	*Costs
	fits    []*Fit // longest first
	workers []*host
	hosts   map[ID]*host
	why     map[*Fit]string
}

// A host is a worker with its fits: any number that it trains whole, or one that it has a part of.
type host struct {
	Worker
	speed float64
	fits  []*Fit
}

// Plan returns the moves that should end some fits soonest on some workers. It is a pure function, and
// returns none for the places that it has just given, until the fits or the costs have changed.
//
// Each fit has one thread while there are fits enough, since sharing a step wastes some of it.
// Threads that are left over share the fits of their worker, and workers that are left over form groups.
func (c *Costs) Plan(fits []Fit, workers []Worker) (moves []Move) {
	p, planned := &plan{Costs: c, hosts: map[ID]*host{}, why: map[*Fit]string{}}, slices.Clone(fits)
	for _, w := range workers {
		p.hosts[w.ID] = &host{Worker: w, speed: c.speed(w.ID)}
		p.workers = append(p.workers, p.hosts[w.ID])
	}
	for i := range planned {
		f := &planned[i]
		left := slices.DeleteFunc(slices.Clone(f.Workers), func(id ID) bool { return p.hosts[id] == nil })
		p.fits, p.why[f] = append(p.fits, f), "its worker has gone"
		if len(left) > 0 {
			p.why[f] = "a worker of its group has gone"
		}
		p.enter(f, left)
	}
	slices.SortStableFunc(p.fits, func(a, b *Fit) int { return cmp.Compare(b.left(), a.left()) })

	p.start()
	p.preempt()
	if c.SharedCores > 0 {
		shareThreads(slices.DeleteFunc(slices.Clone(p.fits), func(f *Fit) bool { return len(f.Workers) == 0 }), c.SharedCores)
	} else {
		p.migrate()
		p.regroup()
		for _, h := range p.workers {
			shareThreads(h.fits, h.Threads)
		}
	}
	for i := range planned {
		if f := &planned[i]; f.Moved(fits[i].Place) {
			moves = append(moves, Move{i, f.Place, p.why[f]})
		} else if f.Threads != fits[i].Threads {
			moves = append(moves, Move{i, f.Place, ""})
		}
	}
	return moves
}

// left is the fit's remaining work.
func (f *Fit) left() float64 { return f.Steps * f.Work }

// enter puts a fit that no host has on some workers.
func (p *plan) enter(f *Fit, workers []ID) {
	if !slices.Equal(f.Workers, workers) {
		f.MoveTo(Place{Workers: workers, AllReduce: f.AllReduce && len(workers) > 1})
	}
	for _, id := range workers {
		p.hosts[id].fits = append(p.hosts[id].fits, f)
	}
}

func (p *plan) move(f *Fit, why string, workers ...ID) {
	for _, id := range f.Workers {
		p.hosts[id].fits = slices.DeleteFunc(p.hosts[id].fits, func(other *Fit) bool { return other == f })
	}
	p.enter(f, workers)
	p.why[f] = why
}

func (h *host) hasRoom() bool {
	return len(h.fits) == 0 || len(h.fits) < h.Threads && len(h.fits[0].Workers) == 1
}

// pace is the speed of a fit that is one of so many on the host.
func (h *host) pace(f *Fit, fits int) float64 {
	return h.speed * speedup(f, float64(h.Threads)/float64(fits))
}

// pace is the speed of a whole fit where it is, or 0 if it waits.
func (p *plan) pace(f *Fit) float64 {
	if len(f.Workers) == 0 {
		return 0
	}
	h := p.hosts[f.Workers[0]]
	return h.pace(f, len(h.fits))
}

// fastestRoom returns the host with a free thread on which a fit would run fastest, and its speed there.
func (p *plan) fastestRoom(f *Fit) (best *host, pace float64) {
	for _, h := range p.workers {
		if there := h.pace(f, len(h.fits)+1); h.hasRoom() && there > pace {
			best, pace = h, there
		}
	}
	return best, pace
}

// start gives free threads to the fits that wait, and then the workers of groups.
func (p *plan) start() {
	for _, f := range p.fits {
		if len(f.Workers) > 0 {
			continue
		}
		h, _ := p.fastestRoom(f)
		if h == nil {
			largest := slices.MaxFunc(p.fits, func(a, b *Fit) int { return len(a.Workers) - len(b.Workers) })
			last := len(largest.Workers) - 1
			if last < 1 {
				return
			}
			h = p.hosts[largest.Workers[last]]
			p.move(largest, "another network needs a worker", largest.Workers[:last]...)
		}
		p.move(f, "a thread is free there", h.ID)
	}
}

// migrate moves whole fits to free threads that are much faster.
func (p *plan) migrate() {
	for _, f := range p.fits {
		if len(f.Workers) != 1 || !f.mayHop() {
			continue
		}
		here := p.pace(f)
		if h, there := p.fastestRoom(f); there > faster*here && f.left()/here-f.left()/there > max(gainPerMove*p.MoveSeconds(f, 1), leastGain) {
			p.move(f, fmt.Sprintf("it should be %.1f times as fast there", there/here), h.ID)
		}
	}
}

// preempt lets a fit that would end last, since it waits or has a slow worker, change places with a shorter one.
func (p *plan) preempt() {
	work, capacity, fastest := 0.0, 0.0, 0.0
	for _, f := range p.fits {
		work += f.left()
	}
	for _, h := range p.workers {
		capacity, fastest = capacity+h.speed*float64(h.Threads), max(fastest, h.speed)
	}
	remaining := work / capacity // the run's seconds, if no thread were ever idle
	for i, f := range p.fits {
		if len(f.Workers) > 1 || !f.mayHop() || f.left() <= p.pace(f)*remaining || f.left() <= urgentShare*fastest*remaining {
			continue
		}
		needed, lead := max(faster*p.pace(f), fastest/faster), max(longerShare*remaining, gainPerMove*p.MoveSeconds(f, 1))
		for _, other := range slices.Backward(p.fits[i+1:]) {
			if len(other.Workers) == 1 && !other.settling() && p.pace(other) > needed && f.left()-other.left() > lead*p.pace(other) {
				here, there := f.Workers, other.Workers
				p.move(other, "a longer network needs its place", here...)
				p.move(f, "it would otherwise end last", there...)
				break
			}
		}
	}
}

// shareThreads gives each whole fit a thread, and each other thread to the fit that would end last. Small gains change nothing.
func shareThreads(fits []*Fit, threads int) {
	if len(fits) == 0 || len(fits[0].Workers) > 1 {
		return
	}
	end := func(f *Fit, threads int) float64 { return f.left() / speedup(f, float64(threads)) }
	shares := slices.Repeat([]int{1}, len(fits))
	for range threads - len(fits) {
		last := -1
		for i, f := range fits {
			if end(f, shares[i]+1) < end(f, shares[i]) && (last < 0 || end(f, shares[i]) > end(fits[last], shares[last])) {
				last = i
			}
		}
		if last >= 0 {
			shares[last]++
		}
	}
	var before, after float64
	spare := 0
	for i, f := range fits {
		before, after, spare = max(before, end(f, f.Threads)), max(after, end(f, shares[i])), spare+shares[i]-f.Threads
	}
	for i := 0; i < len(fits) && (spare != 0 || after < worthMoving*before); i++ {
		fits[i].Threads = shares[i]
	}
}
