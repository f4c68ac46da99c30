// Package progress keeps a run's status for those who watch it, and its history in progress.jsonl.
package progress

import "time"

// A Status is a run at one moment. It shares no memory with the run.
type Status struct {
	Phase     Phase  `json:"phase"`
	Target    string `json:"target"`
	Synthetic bool   `json:"synthetic"` // the data is the built-in sample
	Pace
	History
	Workers []Worker `json:"workers"` // those connected, in order of joining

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
	Absent  WorkerState = "absent" // it is silent or late, and its shards have moved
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
