//go:build unix

package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep-train/lockstep/internal/fixtures"
)

// The rain table takes too long for a test with the default recipe, whose accuracy BenchmarkStall checks.
func TestRealTablesFromFourWorkers(t *testing.T) {
	t.Parallel()
	for _, task := range []struct {
		name, options string
		accuracy      float64
	}{{"hr", "left", 0.97}, {"rain", "RainTomorrow --recipe quick", 0.855}} {
		t.Run(task.name, func(t *testing.T) {
			c := newCluster(t, "--target "+task.options+" --data "+fixtures.Path(t, "tasks/"+task.name+"-train.csv.gz"))
			c.machine = c.with(oneThread)
			c.finishes(append(c.workers(4), c.coordinator(4))...)
			eval := c.run("lockstep eval --json --model run/model.safetensors %s", fixtures.Path(t, "tasks/"+task.name+"-test.csv.gz"))
			got := decode[scores](t, eval.stdout.String()).Accuracy
			if t.Logf("test accuracy %.4f", got); got < task.accuracy {
				t.Errorf("want at least %g", task.accuracy)
			}
		})
	}
}

// tutorial trains one of the examples on a raw table, into "run".
func (m machine) tutorial(name, table string) *process {
	config, err := filepath.Abs("../examples/" + name + ".yaml")
	check(m.t, err)
	return m.with(oneThread).run("coordinator --out run --config %s --data %s", config, fixtures.Path(m.t, "raw/"+table))
}

func TestTheAttritionTutorial(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.tutorial("attrition", "HR_comma_sep.csv.gz")
	if got := m.metrics("run"); got.Holdout.Accuracy < 0.93 || got.Steps != 10_000 || got.Parameters != 42 {
		t.Errorf("got %s", m.read("run/metrics.json"))
	}
}

func TestTheRainTutorial(t *testing.T) {
	t.Parallel()
	rain := newMachine(t).tutorial("rain", "weatherAUS.csv.gz")
	if !strings.Contains(rain.stdout.String(), `no better than guessing: always answering "No" is right 79.8%`) {
		t.Errorf("got:\n%s", &rain.stdout)
	}
}

// BenchmarkStall reports the longest step of a default run on the rain table in which one of four workers fails.
func BenchmarkStall(b *testing.B) {
	for _, failure := range []struct {
		name   string
		signal syscall.Signal
		target float64 // seconds
	}{{"none", 0, 0.1}, {"killed", syscall.SIGKILL, 0.1}, {"frozen", syscall.SIGSTOP, 1}} {
		b.Run(failure.name, func(b *testing.B) {
			longest := 0.0
			for b.Loop() {
				c := newCluster(b, "--target RainTomorrow --data "+fixtures.Path(b, "tasks/rain-train.csv.gz")+" --test-data "+fixtures.Path(b, "tasks/rain-test.csv.gz"))
				coordinator, workers := c.coordinator(4), c.workers(4)
				c.steps(4)
				c.steps(4)
				workers[0].signal(failure.signal)
				coordinator.exits(0)
				if longest = max(longest, c.metrics("run").Longest); c.metrics("run").Test.Accuracy < 0.855 {
					b.Errorf("the test accuracy is %.4f", c.metrics("run").Test.Accuracy)
				}
			}
			if b.ReportMetric(1000*longest, "longest-step-ms"); longest > failure.target {
				b.Errorf("a step took %.3f s, above the target of %g s", longest, failure.target)
			}
		})
	}
}
