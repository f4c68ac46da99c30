package progress

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

func TestLongCurvesKeepTheirEndsTheirMeanAndTheBestValidation(t *testing.T) {
	const steps, best = 50_000, 12_345
	var c timeline
	for network := 1; network <= 3; network++ { // in turn, with losses around the step
		for step := 1; step <= steps; step++ {
			c.add(Line{Network: network, NetworkStep: step, Loss: new(float64(step + network - 2)), Validation: float64(network) + math.Abs(float64(step-best)), Validated: true})
		}
	}
	h := c.history()
	if n := len(h.Training); n < 300 || h.Training[0] != (Point{1, 1}) || h.Training[n-1].Step != steps {
		t.Fatalf("got %d points, from %v to %v", n, h.Training[0], h.Training[n-1])
	}
	for i, p := range h.Training[1:] {
		from := h.Training[i].Step
		if want := float64(from+1+p.Step) / 2; math.Abs(p.Loss-want) > 1e-6 || p.Step-from > 1+from/spansPerDoubling {
			t.Fatalf("after step %d comes %v, want a loss of %g", from, p, want)
		}
	}
	if !slices.Contains(h.Validation, Point{best, 1}) {
		t.Errorf("of %d validations, the best is missing", len(h.Validation))
	}
	spans := 0
	for step := 0; step < math.MaxInt32; step = spanEnd(step + 1) {
		spans++
	}
	if spans > 1000 {
		t.Errorf("a curve may have %d points", spans)
	}
}

func TestAHistoryHasEachStepOnceAfterACrash(t *testing.T) {
	path := filepath.Join(t.TempDir(), "progress.jsonl")
	if h, err := ReadHistory(path); err != nil || len(h.Training) > 0 {
		t.Errorf("with no file, got %v and %v", h, err)
	}
	const text = `{"step":0,"loss":null,"events":[{"kind":"joined","worker":1}]}
{"step":10,"loss":9,"validation_loss":5,"validated":true}
{"step":10,"loss":9,"validation_loss":5}
{"step":20,"loss":8,"validation_loss":4,"validated":true,"events":[{"kind":"lost","worker":1,"step":15}]}
{"step":20,"loss":8,"validation_loss":3,"blended":true}
` + "\x00\x00\n{}\n" + `{"step":11,"loss":7}
{"step":20,"loss":8,"validation_loss":4,"validated":true}
{"step":30,"lo`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	want := History{
		Training: []Point{{10, 9}, {20, 8}}, Validation: []Point{{10, 5}, {20, 4}}, Ensemble: &Point{20, 3},
		Events: []Event{{Kind: Joined, Worker: 1}, {Kind: Lost, Worker: 1, Step: 15}},
	}
	if got, err := ReadHistory(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v", got, err)
	}

	var b Board
	if err := b.Resume(path); err != nil || !reflect.DeepEqual(b.Status().History, want) {
		t.Errorf("resuming, got %+v and %v", b.Status().History, err)
	}
}

func TestEventsAreBoundedAndAllCounted(t *testing.T) {
	var b Board
	for step := range 2 * maxEvents {
		b.Reach(step)
		b.Note(Event{Kind: Lost})
	}
	s := b.Status()
	if len(s.Events) != maxEvents || s.Events[0].Step != maxEvents || s.EventCounts[Lost] != 2*maxEvents {
		t.Errorf("got %d events from step %d, and the counts %v", len(s.Events), s.Events[0].Step, s.EventCounts)
	}
}
