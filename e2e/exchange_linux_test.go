package e2e

import "testing"

func TestPeersThatCannotReachEachOther(t *testing.T) {
	c, n := lasting(t, 3, "--exchange peers"), newNetwork(t, 3)
	coordinator := n.on(1, c.machine).start("coordinator --workers 2 --out run %s", c.options)
	a, b := n.on(2, c.machine).start("worker --join 10.77.0.1 --threads 1"), n.on(3, c.machine).start("worker --join 10.77.0.1 --threads 1")
	c.steps(2)
	n.ip("netns exec %s nft add table inet cut", n.name(2))
	n.ip("netns exec %s nft add chain inet cut input { type filter hook input priority 0 ; }", n.name(2))
	n.ip("netns exec %s nft add rule inet cut input ip saddr 10.77.0.3 drop", n.name(2))
	coordinator.says("has stalled. Gradients go through the coordinator for 1s").says("through the coordinator for 4s")
	c.steps(2)
	n.heal(2)
	c.finishes(coordinator, a, b)
}
