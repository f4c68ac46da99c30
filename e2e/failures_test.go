//go:build unix

package e2e

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
)

// occupy holds a port, some way after an address's, until the test ends or the listener is closed.
func occupy(t *testing.T, address string, after uint16) net.Listener {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", netip.MustParseAddrPort(address).Port()+after))
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestOnlyWhatTheUserMustMendHasStatus2(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny).withToken()
	for _, after := range []uint16{0, 1} {
		busy := occupy(t, c.address, after)
		c.coordinator(1).exits(1).says("address already in use")
		if after == 0 {
			c.worker("--give-up-after 1ms --listen", c.address).exits(1).says("cannot gossip")
		}
		check(t, busy.Close())
	}
	c.start("coordinator --config absent.yaml").exits(2).says("--config")
	c.worker("--token-file .").exits(2).says("is a directory")
	if _, err := os.Stat("/proc/self/mem"); err == nil { // whose first page gives an I/O error
		c.start("coordinator --config /proc/self/mem").exits(1).says("input/output error")
		c.coordinator(1, "--token-file /proc/self/mem").exits(1).says("input/output error")
		c.worker("--give-up-after 1ms --token-file /proc/self/mem").exits(1).says("input/output error")
	}
}

// failingWorker cannot open its port for peers until the listener is closed.
func (c *cluster) failingWorker(t *testing.T, flags string) (*process, net.Listener) {
	address := freeAddress(t)
	busy := occupy(t, address, 1)
	return c.worker(flags, "--listen", address), busy
}

func TestARunGoesOnWithoutAWorkerThatFails(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny).withToken()
	coordinator := c.coordinator(2, "--exchange peers")
	bad, _ := c.failingWorker(t, "")
	bad.exits(1).says("address already in use")
	coordinator.says("has failed: ").says("address already in use")
	c.finishes(coordinator, c.worker())
}

func TestARunWhoseWorkersAllFailEndsAndResumes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny).withToken()
	coordinator := c.coordinator(1, "--exchange peers")
	worker, busy := c.failingWorker(t, "--stay")
	coordinator.exits(1).says("no worker is able to continue the run: worker ").says("the same command resumes")
	if checkpoints, _ := filepath.Glob(c.path("run/checkpoints/step-*")); len(checkpoints) == 0 || worker.said("fallen silent") > 0 {
		t.Error("want a checkpoint, and no blame on the coordinator")
	}
	worker.kill()
	check(t, busy.Close())
	c.finishes(c.coordinator(1, "--exchange peers").says("Resuming"), c.worker())
}
