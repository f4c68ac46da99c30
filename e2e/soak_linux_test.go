package e2e

import (
	"flag"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	soakFailures = flag.Int("soak", 0, "the number of failures in TestSoak, which is skipped without this flag")
	soakSeed     = flag.Uint64("soak-seed", 1, "chooses TestSoak's failures")
	soakOptions  = flag.String("soak-options", "", "more options for TestSoak's coordinator, such as --exchange peers, or with --data all of them")
)

// goroutines ends a process with SIGQUIT, and counts those in the dump that the runtime did not start for itself.
func (p *process) goroutines() int {
	eventually(p.t, "a dump", p.signal(syscall.SIGQUIT).exited)
	return p.said("\ncreated by ") - p.said("\ncreated by runtime.")
}

// One run suffers random failures. The coordinator's come in the first half, so that
// one worker lives through them all, and one coordinator through the second half.
// Those two must then have no more goroutines and little more memory than young ones.
func TestSoak(t *testing.T) {
	if *soakFailures == 0 {
		t.Skip("give -soak 200 to run it")
	}
	r, c := rand.New(rand.NewPCG(*soakSeed, 0)), newCluster(t, *soakOptions).withToken()
	if !strings.Contains(*soakOptions, "--data") {
		c = lasting(t, 10+0.75*float64(*soakFailures), *soakOptions)
	}
	coordinator, veteran, workers := c.coordinator(4), c.worker(), c.workers(3)
	type size struct {
		megabytes  float64
		goroutines int
	}
	// measure replaces both processes, which is two more failures.
	measure := func() [2]size {
		c.steps(4)
		time.Sleep(2 * time.Second) // lets closed connections wind down
		sizes := [2]size{{megabytes: coordinator.megabytes()}, {megabytes: veteran.megabytes()}}
		coordinator.signal(syscall.SIGSTOP) // so that neither sees the other go
		sizes[1].goroutines = veteran.goroutines()
		sizes[0].goroutines = coordinator.signal(syscall.SIGQUIT).signal(syscall.SIGCONT).goroutines()
		coordinator, veteran = c.coordinator(4), c.worker()
		return sizes
	}
	young := measure()

	freeze := func(p *process, longest time.Duration) {
		p.signal(syscall.SIGSTOP)
		time.Sleep(time.Duration(r.Int64N(int64(longest))))
		p.signal(syscall.SIGCONT)
	}
	counts := map[string]int{}
	for failure := range *soakFailures {
		i, kinds := r.IntN(len(workers)), 5
		if failure < *soakFailures/2 {
			kinds = 8
		}
		kind := []string{"kill worker", "kill worker", "kill worker", "stop worker", "freeze worker", "kill coordinator", "stop coordinator", "freeze coordinator"}[r.IntN(kinds)]
		switch counts[kind]++; kind {
		case "kill worker":
			workers[i].kill()
			workers[i] = c.worker()
		case "stop worker":
			workers[i].says("Joined").signal(syscall.SIGTERM).exits(0)
			workers[i] = c.worker()
		case "freeze worker":
			freeze(workers[i], 1200*time.Millisecond)
		case "kill coordinator":
			coordinator.kill()
			coordinator = c.coordinator(4)
		case "stop coordinator":
			coordinator.says("Listening").signal(syscall.SIGTERM).exits(143)
			coordinator = c.coordinator(4)
		case "freeze coordinator":
			freeze(coordinator, 3*time.Second)
		}
		time.Sleep(time.Duration(r.IntN(200)) * time.Millisecond)
	}

	old := measure()
	t.Logf("failures: %v, all before step %d of %d", counts, c.progress().Step, c.progress().Steps)
	for i, name := range []string{"coordinator", "worker"} {
		t.Logf("%s: %.1f MB and %d goroutines when young, %.1f MB and %d when old", name, young[i].megabytes, young[i].goroutines, old[i].megabytes, old[i].goroutines)
		// A few goroutines come and go with gossip and checkpoints. A leak would add one for each failure.
		if old[i].goroutines > young[i].goroutines+6 || old[i].megabytes > young[i].megabytes+10 {
			t.Errorf("the %s has grown", name)
		}
	}
	for deadline := time.Now().Add(time.Duration(*soakFailures) * 2 * time.Second); !coordinator.exited() && time.Now().Before(deadline); {
		time.Sleep(time.Second)
	}
	c.finishes(append(workers, coordinator, veteran)...)
}
