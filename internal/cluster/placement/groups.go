package placement

import (
	"cmp"
	"fmt"
	"slices"
)

// A group takes more workers only if that cuts its step to the first share, and groups change only if that cuts their time to the second.
const worthGrowing, worthRegrouping = 0.97, 0.93

// A proposal is a group for a fit.
type proposal struct {
	fit       *Fit
	workers   []Worker
	allReduce bool
	step      float64 // in seconds
}

func (g *proposal) end() float64 { return g.fit.Steps * g.step }

func (g *proposal) place() Place {
	place := Place{AllReduce: g.allReduce}
	for _, w := range g.workers {
		place.Workers = append(place.Workers, w.ID)
	}
	slices.Sort(place.Workers)
	return place
}

// regroup shares out the workers that have no fit of their own. It starts from one worker
// for each fit, and keeps giving more to the fit that would end last, for as long as that helps.
func (p *plan) regroup() {
	if p.link == (Link{}) {
		return
	}
	var proposals []*proposal
	var spares []*host
	for _, h := range p.workers {
		if len(h.fits) == 0 {
			spares = append(spares, h)
		}
	}
	for _, f := range p.fits {
		switch hosts := p.hostsOf(f); {
		case len(hosts) == 0 || f.settling():
		case len(hosts[0].fits) > 1: // it would have to leave its worker to the others there
			proposals = append(proposals, &proposal{fit: f, step: p.step(f)})
		default:
			first := []Worker{hosts[0].Worker}
			proposals, spares = append(proposals, &proposal{f, first, false, p.StepSeconds(f, first, false)}), append(spares, hosts[1:]...)
		}
	}
	for growing := slices.Clone(proposals); len(growing) > 0 && len(spares) > 0; {
		last := slices.MaxFunc(growing, func(a, b *proposal) int { return cmp.Compare(a.end(), b.end()) })
		if taken := p.grow(last, spares); taken > 0 {
			spares = spares[taken:]
		} else {
			growing = slices.DeleteFunc(growing, func(g *proposal) bool { return g == last })
		}
	}
	p.adopt(slices.DeleteFunc(proposals, func(g *proposal) bool { return g.workers == nil || !g.place().Moved(g.fit.Place) }))
}

// step is the seconds of a fit's where it is.
func (p *plan) step(f *Fit) float64 {
	if len(f.Workers) == 1 {
		return f.Work / p.pace(f)
	}
	var workers []Worker
	for _, h := range p.hostsOf(f) {
		workers = append(workers, h.Worker)
	}
	return p.StepSeconds(f, workers, f.AllReduce)
}

// hostsOf returns a fit's, the fastest first.
func (p *plan) hostsOf(f *Fit) (hosts []*host) {
	for _, id := range f.Workers {
		hosts = append(hosts, p.hosts[id])
	}
	slices.SortStableFunc(hosts, fastestFirst)
	return hosts
}

func fastestFirst(a, b *host) int {
	return cmp.Compare(b.speed*float64(b.Threads), a.speed*float64(a.Threads))
}

// grow adds the fewest spares that make a group faster, if any do. It sorts them so that those are the first, and counts them.
func (p *plan) grow(g *proposal, spares []*host) (taken int) {
	claim := func(h *host) int { // its own workers have its shards, and another group's would disturb that
		if len(h.fits) == 0 {
			return 1
		} else if h.fits[0] == g.fit {
			return 0
		}
		return 2
	}
	slices.SortStableFunc(spares, func(a, b *host) int { return cmp.Or(claim(a)-claim(b), fastestFirst(a, b)) })
	workers := slices.Clone(g.workers)
	for i, h := range spares[:min(len(spares), g.fit.Shards-len(workers))] {
		workers = append(workers, h.Worker)
		step, allReduce := p.StepSeconds(g.fit, workers, false), false
		if !slices.ContainsFunc(workers, func(w Worker) bool { return !w.Peers }) {
			if among := p.StepSeconds(g.fit, workers, true); among < step {
				step, allReduce = among, true
			}
		}
		if len(workers) > 1 && step < worthGrowing*g.step {
			g.workers, g.step, g.allReduce = workers, step, allReduce
			return i + 1
		}
	}
	return 0
}

// adopt takes all of some changes or none, since one may need another's workers.
func (p *plan) adopt(changes []*proposal) {
	var before, after float64
	steps := make([]float64, len(changes))
	for i, g := range changes {
		steps[i] = p.step(g.fit)
		before, after = max(before, g.fit.Steps*steps[i]), max(after, g.end()+gainPerMove*p.MoveSeconds(g.fit, len(g.workers)))
	}
	for i := 0; i < len(changes) && after < worthRegrouping*before; i++ {
		g, why := changes[i], "a longer network needs the workers"
		if g.step < steps[i] {
			why = fmt.Sprintf("a step should then take %.3g ms instead of %.3g", 1000*g.step, 1000*steps[i])
		}
		p.move(g.fit, why, g.place().Workers...)
		g.fit.AllReduce = g.allReduce
	}
}
