// Package progress keeps a run's status for those who watch it, and its history in progress.jsonl.
package progress

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep-train/lockstep/internal/phrase"
)

// A Status is a run at one moment. It shares no memory with the run.
type Status struct {
	Phase     Phase  `json:"phase"`
	Target    string `json:"target"`
	Synthetic bool   `json:"synthetic"` // the data is the built-in sample
	Pace
	History
	Workers []Worker `json:"workers"` // those connected, in order of joining
	Fits    []Fit    `json:"fits"`    // one for each network, once training has begun

	// EventCounts has every event since this process started, however many the history has dropped.
	EventCounts map[EventKind]int `json:"event_counts"`
}

// A Phase is what a coordinator is doing.
type Phase string

// The phases come in this order, except that a run which loses every worker is Waiting again.
const (
	Reading   Phase = "reading"
	Waiting   Phase = "waiting" // for workers
	Training  Phase = "training"
	Finishing Phase = "finishing"
	Done      Phase = "done"
)

// A Pace is how far training has come, and how fast since this process began it. A figure is 0 until it is known.
type Pace struct {
	Step           int     `json:"step"`
	Steps          int     `json:"steps"` // the most that the run would take on what is known
	Loss           float64 `json:"loss"`
	ValidationLoss float64 `json:"validation_loss"`
	RowsPerSecond  float64 `json:"rows_per_second"`
	SecondsLeft    float64 `json:"seconds_left"`
}

// A Fit is the training of one network, in the search or in the refit.
type Fit struct {
	Network int      `json:"network"` // counted from 1
	State   FitState `json:"state"`
	Step    int      `json:"step"`
	Steps   int      `json:"steps"` // the most that it would take

	// While it runs, it has some threads of one worker, or each of its batches is split over several.
	Workers   []int `json:"workers"`
	Threads   int   `json:"threads,omitempty"`
	AllReduce bool  `json:"all_reduce,omitempty"`
}

// A FitState says whether a fit has a place.
type FitState string

// The states of a fit.
const (
	Queued  FitState = "waiting"
	Running FitState = "running"
	Ended   FitState = "done"
)

// Where spells the place of a fit that runs, as in "on worker 2".
func (f Fit) Where() string {
	var ids []string
	for _, id := range f.Workers {
		ids = append(ids, strconv.Itoa(id))
	}
	switch list := strings.Join(ids, ", "); {
	case len(ids) == 0:
		return ""
	case f.Workers[0] == InProcess:
		return "on " + phrase.Count(f.Threads, "thread")
	case len(ids) == 1 && f.Threads > 1:
		return fmt.Sprintf("on %d threads of worker %s", f.Threads, list)
	case len(ids) == 1:
		return "on worker " + list
	case f.AllReduce:
		return "on workers " + list + ", which split each batch and all-reduce the gradients"
	default:
		return "on workers " + list + ", which split each batch while the coordinator averages the gradients"
	}
}

// A Worker is one that computes for the run.
type Worker struct {
	ID            int         `json:"id"`   // as in the log, or InProcess
	Name          string      `json:"name"` // its own word, so show it only as text
	State         WorkerState `json:"state"`
	Shards        int         `json:"shards"`
	RowsPerSecond float64     `json:"rows_per_second"` // while it computes; 0 until measured
}

// InProcess is the ID of the one worker of a run without a cluster.
const InProcess = 0

// A WorkerState says whether a worker is of use to the run.
type WorkerState string

// The states of a worker.
const (
	Working WorkerState = "working"
	Idle    WorkerState = "idle"   // it has no shards: the run has yet to start, or it is a spare
	Absent  WorkerState = "absent" // it is silent or late, and its work has moved
)

// An Event is a change in who works on the run. Its JSON is part of progress.jsonl.
type Event struct {
	Time   time.Time `json:"time"`
	Step   int       `json:"step"` // the steps that had ended
	Kind   EventKind `json:"kind"`
	Worker int       `json:"worker"`
	Name   string    `json:"name"`
	Reason string    `json:"reason,omitempty"` // completes "Worker N ..."
}

// An EventKind is what happened to a worker.
type EventKind string

// The kinds of event.
const (
	Joined   EventKind = "joined"
	Left     EventKind = "left" // of its own accord
	Lost     EventKind = "lost" // its connection closed, or it was dropped
	TimedOut EventKind = "lapsed"
	Returned EventKind = "returned" // after a timeout
)
