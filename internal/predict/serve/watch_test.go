package serve

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/model"
)

func TestAReplacedModelIsTakenUpWithNoFailedRequest(t *testing.T) {
	o := defaults(t)
	r, first, second := newRig(t, o), stored(t, 1), stored(t, 2)
	m, err := model.Decode(second)
	check(t, err)
	m.Networks[0].Weights[0]++
	twin, err := m.Encode() // as long as second
	check(t, err)

	write := func(suffix string, file []byte) { check(t, os.WriteFile(o.Model+suffix, file, 0o600)) }
	link := func(suffix string) {
		check(t, os.Symlink(o.Model+suffix, o.Model+".link"))
		check(t, os.Rename(o.Model+".link", o.Model))
	}
	var ahead time.Duration
	var answers sync.Map // by model
	for _, step := range []struct {
		name    string
		change  func()
		want    []byte
		stale   int
		logLine string
	}{
		{"half an overwrite", func() { write("", first[:len(first)/2]) }, second, 1, "goes on answering"},
		{"nothing more", func() { ahead = time.Hour }, second, 1, ""},
		{"all of it", func() { write("", first); ahead = 0 }, first, 0, "now serving"},
		{"removal", func() { check(t, os.Remove(o.Model)) }, first, 1, "goes on answering"},
		{"its return", func() { write("", first) }, first, 0, "again"},
		{"a rename", func() { write(".new", second); check(t, os.Rename(o.Model+".new", o.Model)) }, second, 0, "now serving"},
		{"a link", func() { write(".1", first); link(".1") }, first, 0, "now serving"},
		{"a swapped link", func() { write(".2", second); link(".2") }, second, 0, "now serving"},
		{"the same size and time", func() {
			write(".2", twin)
			check(t, os.Chtimes(o.Model, time.Time{}, r.seen.ModTime()))
			ahead = 24 * time.Hour
		}, twin, 0, "now serving"},
	} {
		var clients sync.WaitGroup
		for range 3 {
			clients.Go(func() {
				for range 30 {
					answer := r.ask("POST /predict", oneRow)
					if usual, _ := answers.LoadOrStore(answer.Header().Get("Lockstep-Model"), answer.Body.String()); answer.Code != 200 || usual != answer.Body.String() {
						t.Errorf("during %s: got %s, and from that model before %s", step.name, answer.Body, usual)
					}
				}
			})
		}
		r.said.Reset()
		step.change()
		r.look(t.Context(), time.Now().Add(ahead))
		clients.Wait()
		if got, want := r.ask("POST /predict", oneRow).Header().Get("Lockstep-Model"), fmt.Sprintf("%x", sha256.Sum256(step.want)); got != want {
			t.Fatalf("after %s, %s answers, want %s", step.name, got, want)
		}
		if said := r.said.String(); !strings.Contains(said, step.logLine) || step.logLine == "" && said != "" {
			t.Errorf("after %s it said %q, want %q", step.name, said, step.logLine)
		}
		if want := fmt.Sprint("\nlockstep_serve_model_stale ", step.stale); !strings.Contains(r.ask("GET /metrics", "").Body.String(), want) {
			t.Errorf("after %s, the metrics lack %s", step.name, want)
		}
	}
}
