//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/nn"
)

const (
	lastingOptions = "--hidden 16 --members 2 --validation 0 --epochs "
	often          = "LOCKSTEP_CHECKPOINT_EVERY=100ms" // as a variable, so that a test's flag can override it
)

// paces holds, by the options of an exchange, its epochs a second.
var paces = map[string]float64{}

// lasting returns a cluster whose run, under some options for its exchange, takes about this long on this machine, which
// leaves time for failures. The test then goes on in parallel with others, which can only make its run last longer.
func lasting(t *testing.T, seconds float64, exchange string) *cluster {
	if paces[exchange] == 0 {
		m := newMachine(t).with(often)
		m.run("coordinator --out run --workers 1 --spawn --threads 1 %s %s 40", exchange, lastingOptions)
		const least = 20 // a machine that is busy only now, under the race detector, would get runs that end too soon
		paces[exchange] = max(40/m.metrics("run").Seconds, least)
	}
	epochs := int(seconds * paces[exchange])
	t.Parallel()
	c := newCluster(t, fmt.Sprint(exchange, " ", lastingOptions, epochs)).withToken()
	c.machine = c.with(often)
	return c
}

// unhurried is lasting under the default exchange, whose workers never wait and so would use the cores up.
// Instead they get portable kernels, which take many times as long, until hurry starts a worker without them.
func unhurried(t *testing.T, seconds float64) *cluster {
	c := lasting(t, seconds, "")
	c.machine = c.with("LOCKSTEP_KERNELS=portable")
	return c
}

func (c *cluster) hurry() *process {
	c.machine = c.with("LOCKSTEP_KERNELS=" + nn.KernelSets()[0])
	return c.worker()
}

func TestWorkersDieLeaveAndJoin(t *testing.T) {
	c := unhurried(t, 1)
	coordinator, workers := c.coordinator(3), c.workers(3)
	c.steps(3)
	workers[0].kill()
	c.steps(2)
	workers[1].signal(syscall.SIGTERM).exits(0)
	c.steps(1)
	workers[2].kill()
	coordinator.says("is lost").says("has left").says("No worker is left")
	first := c.worker()
	c.steps(1)
	second := c.worker()
	c.steps(2)
	first.kill()
	c.finishes(coordinator, second, c.hurry())
}

func TestAFrozenWorkerIsPassedOverAndComesBack(t *testing.T) {
	c := unhurried(t, 1)
	coordinator, workers := c.coordinator(2), c.workers(2)
	c.steps(2)
	workers[0].signal(syscall.SIGSTOP)
	coordinator.says("has fallen silent")
	c.steps(1)
	workers[0].signal(syscall.SIGCONT)
	coordinator.says("is back")
	c.steps(2)
	workers[1].signal(syscall.SIGSTOP) // and stays so: it must not hold up the end
	c.finishes(coordinator, workers[0], c.hurry())
}

func TestTheCoordinatorResumesHoweverItStopped(t *testing.T) {
	c := unhurried(t, 1.5)
	coordinator, workers := c.coordinator(2), c.workers(2)
	c.steps(2)
	c.start("coordinator --out run %s", c.options).exits(1).says("another coordinator is running in run")

	coordinator.signal(syscall.SIGINT).exits(130).says("the same command resumes")
	stopped := c.progress().Step
	coordinator = c.coordinator(9).says(fmt.Sprintf("Resuming after step %d ", stopped)) // one worker is enough to resume
	c.steps(2)
	coordinator.signal(syscall.SIGTERM).exits(143)

	c.coordinator(2, "--seed 1").exits(2).says(`--seed was "0" and is now "1"`)
	checkpoints, _ := filepath.Glob(c.path("run/checkpoints/step-*"))
	newest := checkpoints[len(checkpoints)-1]
	check(t, os.Truncate(newest, 1000))
	coordinator = c.coordinator(2).says(filepath.Base(newest) + ": it is cut short").says("Resuming")
	c.steps(2)
	coordinator.kill()

	coordinator = c.coordinator(2).says("Resuming")
	c.steps(2)
	coordinator.signal(syscall.SIGSTOP)
	workers[0].says("it has fallen silent")
	workers[1].says("it has fallen silent")
	coordinator.signal(syscall.SIGCONT)
	eventually(t, "both workers to join again", func() bool { return coordinator.said("joined from") >= 4 })
	c.finishes(coordinator, workers[0], workers[1], c.hurry())
}

// Each slice is over a second of portable arithmetic, longer than any silence that is acted on. A faster CPU gets a wider network.
func TestLongStepsMoveNothing(t *testing.T) {
	if racing || testing.Short() {
		t.Skip("too slow with the race detector or -short")
	}
	for width := 360; width < 3000; width += width / 2 {
		m := newMachine(t)
		coordinator := m.run("coordinator --out run --workers 2 --spawn --kernels portable --recipe plain --hidden %d,%[1]d --batch full --epochs 2 --holdout 0", width)
		if m.metrics("run").Longest < 1 {
			continue
		}
		if coordinator.said("Worker ") != 2 || coordinator.said("is exchange") > 0 {
			t.Error("want two joins and no other news")
		}
		return
	}
	t.Error("no network's step took 1 s")
}

func TestAWorkerFrozenBeforeItsFirstTaskHearsOfTheEnd(t *testing.T) {
	c := newCluster(t, tiny).withToken()
	coordinator, frozen := c.coordinator(2).says("Waiting for"), c.worker().says("Joined")
	time.Sleep(200 * time.Millisecond) // lets it say that it is ready
	frozen.signal(syscall.SIGSTOP)
	others := c.workers(2)
	coordinator.exits(0)
	c.finishes(frozen.signal(syscall.SIGCONT), others[0])
}

// Ctrl-C on "coordinator 2>&1 | tee log" ends tee first.
func TestLosingTheLogsReaderLosesNothingElse(t *testing.T) {
	c := newCluster(t, "--recipe plain --epochs 100000")
	c.wrapper = []string{"sh", "-c", `mkfifo log; head -n 1 log & exec "$@" 2>log`, "sh"}
	coordinator := c.start("coordinator --out run %s", c.options)
	c.steps(1)
	c.steps(1)
	coordinator.signal(syscall.SIGINT).exits(130)
	if !c.has(fmt.Sprintf("run/checkpoints/step-%012d.safetensors", c.progress().Step)) {
		t.Error("the last step is not saved")
	}
}

func TestADamagedModelIsWrittenAgain(t *testing.T) {
	c := newCluster(t, tiny)
	c.run("coordinator --out run %s", tiny)
	check(t, os.Truncate(c.path("run/model.safetensors"), 900))
	c.finishes(c.start("coordinator --out run %s", tiny).says("It will be written again"))
}
