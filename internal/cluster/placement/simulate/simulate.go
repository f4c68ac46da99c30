// Package simulate runs the real placement of fits on an imagined cluster, for tests and for projections beyond the machines at hand.
//
// As in a run, the plan knows only what it has measured, guesses how long fits are, and is asked again twenty times a second.
// The step of a group or of several threads is what the plan's own model gives, so only a measurement can check that.
// Snapshots share the coordinator's link. Rows are taken to be on the workers already, and validations to be part of the steps.
package simulate

import (
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/placement"
)

// A Fit is one to place, and the truth about it.
type Fit struct {
	placement.Fit
	Length      float64                    // in steps
	StepSeconds float64                    // on one thread of speed 1
	Guess       func(step float64) float64 // of the steps left; nil if its length is known
}

// A Worker is one that joins at some time.
type Worker struct {
	Threads      int
	Speed, Joins float64
}

// A Cluster is some workers and their links.
type Cluster struct {
	Workers []Worker
	Link    placement.Link
}

// An Outcome is what became of a run.
type Outcome struct {
	Seconds      float64
	Moves        int // of fits that had begun
	LargestGroup int
}

type running struct {
	Fit
	step, resumes float64 // its step, and when it takes the next
}

const (
	tick, planEvery, timeEvery = 0.01, 5, 25 // in seconds, and in ticks

	// longest ends a run that never would.
	longest = 1e5
)

// Run trains some fits to their end.
func (c Cluster) Run(fits []Fit) (o Outcome) {
	var all []*running
	for _, f := range fits {
		all = append(all, &running{Fit: f})
	}
	var costs placement.Costs
	var workers []placement.Worker
	costs.NoteLink(c.Link)
	linkFree := 0.0
	for ticks, ended := 0, false; len(all) > 0 && o.Seconds < longest; ticks, o.Seconds = ticks+1, o.Seconds+tick {
		now := time.Duration(o.Seconds * float64(time.Second))
		if ticks%planEvery == 0 || ended {
			workers = c.present(o.Seconds)
			costs.Expire(workers, now)
			for _, m := range costs.Plan(describe(all), workers) {
				linkFree = c.move(all[m.Fit], m.To, max(linkFree, o.Seconds), &o)
			}
		}
		if ticks%timeEvery == timeEvery-1 {
			if i, id, found := costs.Untimed(describe(all), workers); found {
				costs.Note(&all[i].Fit.Fit, placement.Place{Workers: []placement.ID{id}, Threads: 1}, workers, 1, all[i].StepSeconds/c.Workers[id-1].Speed, now)
			}
		}
		for _, f := range all {
			if len(f.Workers) > 0 && o.Seconds >= f.resumes {
				steps := tick / c.stepSeconds(f)
				costs.Note(&f.Fit.Fit, f.Place, workers, steps, tick, now)
				f.step, f.Timed = f.step+steps, f.Timed+tick*1e9
			}
		}
		before := len(all)
		all = slices.DeleteFunc(all, func(f *running) bool { return f.step >= f.Length })
		ended = len(all) < before
	}
	return o
}

func (c Cluster) present(now float64) (workers []placement.Worker) {
	for i, w := range c.Workers {
		if w.Joins <= now {
			workers = append(workers, placement.Worker{ID: placement.ID(i + 1), Threads: w.Threads, Peers: true})
		}
	}
	return workers
}

func describe(all []*running) (fits []placement.Fit) {
	for _, f := range all {
		if f.Steps = f.Length - f.step; f.Guess != nil {
			f.Steps = f.Guess(f.step)
		}
		fits = append(fits, f.Fit.Fit)
	}
	return fits
}

// move takes the time at which the coordinator's link is next free, and returns it.
func (c Cluster) move(f *running, to placement.Place, linkFree float64, o *Outcome) float64 {
	if to.Moved(f.Place) {
		bytes := f.Bytes
		if f.step > 0 {
			bytes, o.Moves = f.SnapshotBytes, o.Moves+1
		}
		linkFree += bytes * float64(len(to.Workers)) / c.Link.BytesPerSecond
		f.resumes, o.LargestGroup = linkFree+2*c.Link.RoundTrip, max(o.LargestGroup, len(to.Workers))
		if len(f.Workers) > 0 { // it must come back first
			f.resumes += f.SnapshotBytes / c.Link.BytesPerSecond
		}
	}
	f.MoveTo(to)
	return linkFree
}

// stepSeconds is what the plan's own model gives for the true speeds.
func (c Cluster) stepSeconds(f *running) float64 {
	var truth placement.Costs
	var workers []placement.Worker
	truth.NoteLink(c.Link)
	for _, id := range f.Workers {
		w := c.Workers[id-1]
		if len(f.Workers) == 1 {
			w.Threads = f.Threads
		}
		truth.Note(&f.Fit.Fit, placement.Place{Workers: []placement.ID{id}, Threads: 1}, nil, 1, f.StepSeconds/w.Speed, 0)
		workers = append(workers, placement.Worker{ID: id, Threads: w.Threads})
	}
	return truth.StepSeconds(&f.Fit.Fit, workers, f.AllReduce)
}
