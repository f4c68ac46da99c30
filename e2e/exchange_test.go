//go:build unix

package e2e

import (
	"fmt"
	"syscall"
	"testing"
)

// An ensemble that validates, stops, is weighted and is refitted, with a network large enough to be sent strip by strip.
const everyRound = "--members 2 --hidden 190,150 --epochs 3 --validation 0.2 --holdout 0.7 --batch 256"

func TestPeersGiveTheSameModel(t *testing.T) {
	t.Parallel()
	c := newCluster(t, everyRound)
	coordinator := c.coordinator(3, "--exchange peers")
	c.finishes(append(c.workers(2), c.worker("--threads 2 --listen", freeAddress(t)), coordinator)...)
	if coordinator.said("through the coordinator for") > 0 || coordinator.said("by all-reduce") != 1 {
		t.Error("the workers did not exchange among themselves")
	}
}

func TestReplicasGiveOneModelOnAnyCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, everyRound+" --sync-every 4 --replicas 3")
	c.finishes(append(c.workers(2), c.coordinator(2))...)
	c.run("coordinator --out synchronous %s", everyRound)
	got, want := c.metrics("run").Holdout, c.metrics("synchronous").Holdout
	if c.model("run") == c.model("synchronous") || got.LogLoss > 1.1*want.LogLoss {
		t.Errorf("the log loss is %g, and %g without replicas", got.LogLoss, want.LogLoss)
	}
	c.start("coordinator --replicas 2").exits(2).says("--replicas needs --sync-every")
	c.start("coordinator --sync-every 9 --replicas 3 --batch 100").exits(2).says("more than the 2 shards")
	c.start("coordinator --recipe plain --optimizer sgd --lr 1e9 --sync-every 50").exits(1).says("lower --lr from")
}

func TestFailuresUnderOtherExchanges(t *testing.T) {
	for name, mode := range map[string]string{"coordinator": "--exchange coordinator", "peers": "--exchange peers", "replicas": "--sync-every 5 --replicas 3"} {
		t.Run(name, func(t *testing.T) {
			c := lasting(t, 4, mode)
			coordinator, workers := c.coordinator(3), c.workers(3)
			c.steps(3)
			workers[0].kill()
			c.steps(2)
			workers[1].signal(syscall.SIGSTOP)
			c.steps(1)
			workers[1].signal(syscall.SIGCONT)
			c.steps(2)

			coordinator.signal(syscall.SIGINT).exits(130)
			coordinator = c.coordinator(2, "--checkpoint-every 1h").says(fmt.Sprintf("Resuming after step %d ", c.progress().Step))
			c.steps(2)
			workers[1].kill()
			for range 3 { // a step or two go through the coordinator, before the last worker has the only weights
				c.steps(1)
			}
			workers[2].kill()
			if coordinator.says("No worker is left"); name == "peers" {
				coordinator.says("will be taken again")
			}
			c.finishes(coordinator, c.worker())
		})
	}
}
