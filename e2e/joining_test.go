//go:build unix

package e2e

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/sample"
)

const tiny = "--hidden 8 --epochs 2"

func TestAWorkerMayStartBeforeThereIsAToken(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny)
	early := c.worker().says("there is no token in")
	coordinator := c.coordinator(2).says("worker --join " + c.address)
	late := c.worker()
	c.finishes(coordinator, early, late)

	path := regexp.MustCompile(`no token in (\S+),`).FindStringSubmatch(early.stderr.String())[1]
	secret, err := os.ReadFile(path)
	check(t, err)
	for _, text := range []string{coordinator.stderr.String(), coordinator.stdout.String(), early.stderr.String(), c.read("run/run.json")} {
		if strings.Contains(text, strings.TrimSpace(string(secret))) {
			t.Errorf("the token shows in:\n%s", text)
		}
	}
}

func TestJoinsAreAnsweredWhileTheDataIsRead(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny+" --target "+sample.Target)
	check(t, syscall.Mkfifo(c.path("slow.csv"), 0o600))
	coordinator, worker := c.coordinator(1, "--data slow.csv"), c.worker().says("Joined the coordinator")
	c.write("slow.csv", string(sample.CSV(sample.Rows)))
	c.finishes(coordinator, worker)
}

func TestAWorkerMayJoinThroughAnother(t *testing.T) {
	t.Parallel()
	c, seed := newCluster(t, tiny), freeAddress(t)
	c.finishes(c.coordinator(2), c.worker("--listen", seed), c.start("worker --join %s", seed))
}

func TestWrongTokenAndAbsentCoordinatorReadDifferently(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny)
	c.machine = c.with("LOCKSTEP_TOKEN=the-clusters-own-token")
	c.worker("--give-up-after 300ms").exits(1).says("gave up after 300ms: cannot reach a coordinator at " + c.address)

	coordinator := c.coordinator(1).says("Waiting for 1 worker")
	stranger := c.with("LOCKSTEP_TOKEN=somebody-elses-token").start("worker --join %s", c.address).exits(2).says("refused the token from LOCKSTEP_TOKEN")
	if stranger.said("\n") != 1 || coordinator.said("joined") != 0 {
		t.Error("want one line from the stranger, and no notice taken of it")
	}
	c.finishes(coordinator, c.worker())
}

func TestAWorkerThatStaysServesTheNextRun(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny)
	worker := c.worker("--stay")
	c.coordinator(1, "--seed 5").exits(0)
	c.coordinator(1, "--overwrite --lr 1e30").exits(1)
	c.finishes(c.coordinator(1, "--overwrite"))
	worker.signal(syscall.SIGTERM).exits(0)
}

func TestWorkersHearThatARunHasAlreadyFinished(t *testing.T) {
	c := newCluster(t, tiny).withToken()
	first := c.run("coordinator --out run %s", tiny)
	worker := c.worker().says("cannot reach")
	again := c.coordinator(4).says("already finished")
	if c.finishes(again, worker); again.stdout.String() != first.stdout.String() {
		t.Errorf("the report changed to:\n%s", &again.stdout)
	}
}

func (c *cluster) withToken() *cluster {
	c.machine = c.with("LOCKSTEP_TOKEN=a-token-for-the-tests")
	return c
}

// Spawned workers share the coordinator's standard error, which closes only when all have gone.
func TestSpawnedWorkersNeverOutliveTheirCoordinator(t *testing.T) {
	t.Parallel()
	coordinator := newMachine(t).start("coordinator --workers 3 --spawn --recipe plain --epochs 100000").says("Starting with 3 workers")
	eventually(t, "the workers to exit", coordinator.signal(syscall.SIGKILL).exited)
}

func TestDivergenceEndsEveryoneWithItsCauseAndNoModel(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--optimizer sgd --lr 1e15 --scale none --recipe plain")
	coordinator, worker := c.coordinator(1), c.worker()
	coordinator.exits(1).says("no longer finite").says("lower --lr").says("--scale standard")
	worker.exits(1).says("no longer finite")

	first := c.start("coordinator --out run --recipe plain --init-scale 1e30").exits(1).says("0% step 0/").says("lower --init-scale")
	if first.said("step 0/0") > 0 {
		t.Error("divergence was shown as the end of the steps")
	}

	// Here the last step is the one that goes wrong, so no later loss shows it.
	c.start("coordinator --out run --optimizer sgd --lr 1e30 --batch full --epochs 1 --holdout 0").exits(1).says("no longer finite")
	if c.has("run/model.safetensors") {
		t.Error("a model was written")
	}
}
