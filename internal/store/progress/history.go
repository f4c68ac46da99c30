package progress

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
)

// A Line is one of progress.jsonl.
type Line struct {
	Step    int `json:"step"`
	Steps   int `json:"steps"`
	Workers int `json:"workers"`

	// The losses are of one network, counted from 1, at a step of its own. A refit's steps follow the search's.
	Network     int      `json:"network,omitempty"`
	NetworkStep int      `json:"network_step,omitempty"`
	Loss        *float64 `json:"loss"` // the mean since its line before; nil until a step has ended

	Validation float64 `json:"validation_loss,omitempty"` // its latest
	Validated  bool    `json:"validated,omitempty"`       // Validation is new
	Weighted   bool    `json:"blended,omitempty"`         // Validation is new, and of the ensemble
	Events     []Event `json:"events,omitempty"`          // since the last line that had any
}

// A History is a run from its first step, over any resumes, in bounded space.
type History struct {
	Training   []Point `json:"training"`   // each the networks' mean since the one before
	Validation []Point `json:"validation"` // of the best network at each step

	// Ensemble is the end of the search, or nil. Training after it is of networks begun anew, so that curve jumps.
	Ensemble *Point `json:"blend"`

	Events []Event `json:"events"` // the latest, in order of time. Their steps go back where a resume did.
}

// maxEvents is more than a chart can mark.
const maxEvents = 500

// A timeline makes a History of lines and events.
type timeline struct {
	training, validation curve
	ensemble             *Point
	events               []Event
}

func (c *timeline) add(l Line) {
	step := cmp.Or(l.NetworkStep, l.Step)
	if l.Loss != nil {
		c.training.add(l.Network, Point{step, *l.Loss}, mean)
	}
	if l.Validated {
		c.validation.add(l.Network, Point{step, l.Validation}, lowest)
	}
	if l.Weighted {
		c.ensemble = &Point{l.Step, l.Validation}
	}
}

// latest appends events, and drops the oldest beyond maxEvents.
func latest(events []Event, more ...Event) []Event {
	events = append(events, more...)
	return events[max(0, len(events)-maxEvents):]
}

func (c *timeline) history() History {
	h := History{Training: c.training.points(), Validation: c.validation.points(), Events: clone(c.events)}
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
