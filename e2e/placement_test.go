//go:build unix

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep-train/lockstep/internal/store/progress"
)

// places returns each network's state, and the count of its workers.
func places(s progress.Status) (states []progress.FitState, workers int) {
	for _, f := range s.Fits {
		states, workers = append(states, f.State), workers+len(f.Workers)
	}
	slices.Sort(states)
	return states, workers
}

func TestAWaitingNetworkGoesToALateWorkerAndIsShownThere(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--recipe plain --hidden 8 --members 2 --epochs 1000000 --dashboard 127.0.0.1:0").withToken()
	coordinator, _ := c.coordinator(1), c.worker()
	dashboard := coordinator.site("Dashboard")
	expect := func(workers int, states ...progress.FitState) {
		dashboard.shows("the networks' places", func(s progress.Status) bool {
			got, on := places(s)
			return on == workers && slices.Equal(got, states)
		})
	}
	expect(1, progress.Running, progress.Queued)
	late := c.worker()
	expect(2, progress.Running, progress.Running)
	coordinator.says("runs on worker 2, because a thread is free there.")
	dashboard.answers("/", 200, "on worker 2")
	dashboard.answers("/metrics", 200, `lockstep_fits{state="running"} 2`)
	late.signal(syscall.SIGTERM).exits(0)
	expect(1, progress.Running, progress.Queued)
}

// Portable kernels make the arithmetic far longer than the exchange, on any machine.
func TestALargeNetworkIsSplitOverWorkersWithNoFlag(t *testing.T) {
	t.Parallel()
	const slow = "--kernels portable"
	c := newCluster(t, "--recipe plain --hidden 96,96 --batch 512 --epochs 1000000").withToken()
	coordinator, workers := c.coordinator(3), []*process{c.worker(slow), c.worker(slow), c.worker(slow)}
	coordinator.says("which split each batch")
	for range 3 {
		c.steps(3)
	}
	workers[0].kill()
	c.steps(2)
	coordinator.signal(syscall.SIGINT).exits(130)
	c.start("coordinator --out run --threads 1 %s", c.options).says("Resuming after step")
}

func TestTheSummarySaysOverHowManyWorkersStepsWereAveraged(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for options, want := range map[string]string{
		"--exchange coordinator": "The networks took 40 steps. Steps with averaged gradients: 40 over 2 workers.",
		"":                       "The networks took 40 steps, none of them averaged over several workers.",
	} {
		p := m.run("coordinator --out run --overwrite --recipe plain --hidden 8 --members 2 --epochs 1 --holdout 0 --workers 2 --spawn %s", options)
		if !strings.Contains(p.stdout.String(), want) {
			t.Errorf("with %q, got %s", options, &p.stdout)
		}
	}
}
