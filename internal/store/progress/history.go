package progress

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
)

// A Line is one of progress.jsonl.
type Line struct {
	Step    int      `json:"step"`
	Steps   int      `json:"steps"`
	Workers int      `json:"workers"`
	Loss    *float64 `json:"loss"` // the mean since the line before; nil until a step has ended

	Validation float64 `json:"validation_loss,omitempty"` // the latest
	Validated  bool    `json:"validated,omitempty"`       // Validation is new, and of the members
	Weighted   bool    `json:"blended,omitempty"`         // Validation is new, and of their ensemble
	Events     []Event `json:"events,omitempty"`          // since the last line that had any
}

// A History is a run from its first step, over any resumes, in bounded space.
type History struct {
	Training   []Point `json:"training"`   // each the mean since the one before
	Validation []Point `json:"validation"` // of the best member still searching

	// Ensemble is the end of the search, or nil. Training after it is of networks begun anew, so that curve jumps.
	Ensemble *Point `json:"blend"`

	Events []Event `json:"events"` // the latest, in order of time. Their steps go back where a resume did.
}

// maxEvents is more than a chart can mark.
const maxEvents = 500

// A timeline makes a History of lines and events.
type timeline struct {
	step                 int
	training, validation curve
	ensemble             *Point
	events               []Event
}

func (c *timeline) add(l Line) {
	c.reach(l.Step)
	if l.Loss != nil {
		c.training.add(Point{l.Step, *l.Loss}, mean)
	}
	if l.Validated {
		c.validation.add(Point{l.Step, l.Validation}, lowest)
	}
	if l.Weighted {
		c.ensemble = &Point{l.Step, l.Validation}
	}
}

// reach forgets the steps that a resume will take again.
func (c *timeline) reach(step int) {
	if step < c.step {
		later := func(p Point) bool { return p.Step > step }
		c.training.points = slices.DeleteFunc(c.training.points, later)
		c.validation.points = slices.DeleteFunc(c.validation.points, later)
		if c.ensemble != nil && later(*c.ensemble) {
			c.ensemble = nil
		}
	}
	c.step = step
}

// latest appends events, and drops the oldest beyond maxEvents.
func latest(events []Event, more ...Event) []Event {
	events = append(events, more...)
	return events[max(0, len(events)-maxEvents):]
}

func (c *timeline) history() History {
	h := History{Training: clone(c.training.points), Validation: clone(c.validation.points), Events: clone(c.events)}
	if c.ensemble != nil {
		h.Ensemble = new(*c.ensemble)
	}
	return h
}

// clone never returns nil, so that an empty list is one in JSON too.
func clone[T any](list []T) []T { return append([]T{}, list...) }

// read passes over a missing file and damaged lines, such as a crash leaves: the run is sound without them.
func (c *timeline) read(path string) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // it was only read
	for lines := bufio.NewReader(f); ; {
		text, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if l := (Line{Step: -1}); json.Unmarshal(text, &l) == nil && l.Step >= 0 {
			c.add(l)
			c.events = latest(c.events, l.Events...)
		}
	}
}

// ReadHistory reads a progress.jsonl. A missing one is an empty history.
func ReadHistory(path string) (History, error) {
	var c timeline
	err := c.read(path)
	return c.history(), err
}
