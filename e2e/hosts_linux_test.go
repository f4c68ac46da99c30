package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/nn"
)

// A network is some network namespaces on a bridge, which nothing joins to the outside.
type network struct {
	t      testing.TB
	prefix string
}

func needRoot(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s", program)
		}
	}
	if err := exec.Command("unshare", "--net", "--mount", "true").Run(); err != nil {
		t.Skip("needs the right to make namespaces")
	}
}

var networks atomic.Int32

func newNetwork(t testing.TB, hosts int) *network {
	needRoot(t, "ip", "nft")
	n := &network{t, fmt.Sprintf("lockstep-%d-%d-", os.Getpid(), networks.Add(1))}
	for i := 0; i <= hosts; i++ { // 0 holds the bridge
		n.ip("netns add %s", n.name(i))
		t.Cleanup(func() { n.ip("netns delete %s", n.name(i)) })
		if i == 0 {
			n.ip("-n %s link add switch up type bridge", n.name(0))
			continue
		}
		n.ip("-n %s link add port%d up master switch type veth peer name eth0 netns %s", n.name(0), i, n.name(i))
		n.ip("-n %s address add 10.77.0.%d/24 dev eth0", n.name(i), i)
		n.ip("-n %s link set eth0 up", n.name(i))
		n.ip("-n %s link set lo up", n.name(i))
	}
	return n
}

func (n *network) name(host int) string { return fmt.Sprint(n.prefix, host) }

func (n *network) ip(format string, args ...any) {
	n.t.Helper()
	if out, err := exec.Command("ip", strings.Fields(fmt.Sprintf(format, args...))...).CombinedOutput(); err != nil {
		n.t.Fatalf("ip %s: %v\n%s", format, err, out)
	}
}

// on puts a machine on a host, with the file hosts in its home as /etc/hosts.
func (n *network) on(host int, m machine) machine {
	m.wrapper = []string{"ip", "netns", "exec", n.name(host), "sh", "-c", `[ ! -e hosts ] || mount --bind hosts /etc/hosts; exec "$@"`, "sh"}
	return m
}

// cut drops a host's packets both ways, so that its connections neither work nor close.
func (n *network) cut(host int) {
	n.ip("netns exec %s nft add table inet cut", n.name(host))
	for _, hook := range []string{"input", "output"} {
		n.ip("netns exec %s nft add chain inet cut %s { type filter hook %[2]s priority 0 ; policy drop ; }", n.name(host), hook)
	}
}

func (n *network) heal(host int) { n.ip("netns exec %s nft delete table inet cut", n.name(host)) }

// Every host has a home of its own and default addresses, and the user does as the coordinator says.
func TestSeparateHosts(t *testing.T) {
	n, c := newNetwork(t, 4), newCluster(t, brief)
	coordinator := n.on(1, c.machine).start("coordinator --workers 4 --out run %s", brief).says("worker --join 10.77.0.1:7946").says("ssh HOST")
	processes := []*process{coordinator, n.on(1, c.machine).start("worker --join localhost:7946")}
	advice := regexp.MustCompile(`ssh HOST (.*)`).FindStringSubmatch(coordinator.stderr.String())[1]
	for host := 2; host <= 4; host++ {
		m := n.on(host, newMachine(t))
		processes = append(processes, m.start("worker --join 10.77.0.1").says("there is no token"))
		ssh := exec.Command("sh", "-c", "sh -c "+advice)
		ssh.Env = m.env
		check(t, ssh.Run())
	}
	c.finishes(processes...)
}

func TestPartitionsAndACoordinatorThatMoves(t *testing.T) {
	c, n := unhurried(t, 1.5), newNetwork(t, 4)
	c.write("hosts", "10.77.0.1 trainer\n")
	start := func(host int) *process {
		return n.on(host, c.machine).start("coordinator --workers 2 --out run %s", c.options)
	}
	coordinator := start(1)
	a, b := n.on(2, c.machine).start("worker --join trainer --threads 1"), n.on(3, c.machine).start("worker --join trainer --threads 1")
	c.steps(2)
	n.cut(2)
	coordinator.says("has fallen silent")
	c.steps(1)
	n.heal(2)
	c.steps(2)

	n.cut(1) // its host vanishes, and no connection is closed
	coordinator.kill()
	c.write("hosts", "10.77.0.4 trainer\n")
	coordinator = start(4).says("Resuming")
	a.says("Joined the coordinator at 10.77.0.4")
	b.says("Joined the coordinator at 10.77.0.4")
	c.machine = c.with("LOCKSTEP_KERNELS=" + nn.KernelSets()[0])
	c.finishes(coordinator, a, b, n.on(4, c.machine).start("worker --join trainer --threads 1"))
}

// BenchmarkRejoin times the worst case: the old host vanishes with no connection closed, just as its name moves.
func BenchmarkRejoin(b *testing.B) {
	n, c := newNetwork(b, 3), newCluster(b, "--recipe plain --epochs 100000").withToken()
	c.write("hosts", "10.77.0.1 trainer\n")
	host := 1
	coordinator, worker := n.on(host, c.machine).start("coordinator --workers 1 --out run %s", c.options), n.on(3, c.machine).start("worker --join trainer")
	longest := 0.0
	for b.Loop() {
		c.steps(1)
		time.Sleep(5 * time.Second) // for as long as Go keeps /etc/hosts
		joins := worker.said("Joined")
		n.cut(host)
		coordinator.kill()
		c.write("hosts", fmt.Sprintf("10.77.0.%d trainer\n", 3-host))
		moved := time.Now()
		coordinator = n.on(3-host, c.machine).start("coordinator --workers 1 --out run %s", c.options)
		eventually(b, "the worker", func() bool { return worker.said("Joined") > joins })
		longest = max(longest, time.Since(moved).Seconds())
		n.heal(host)
		host = 3 - host
	}
	if b.ReportMetric(longest, "longest-rejoin-s"); longest > 3 {
		b.Error("that is above the target of 3 s")
	}
}

func TestAFullDiskHarmsNoCheckpoint(t *testing.T) {
	needRoot(t, "mount", "umount")
	c := newCluster(t, "--recipe plain --hidden 256,128 --epochs 50 --checkpoint-every 10ms")
	mount := func(args ...string) { check(t, exec.Command("mount", append(args, c.path("run"))...).Run()) }
	check(t, os.Mkdir(c.path("run"), 0o700))
	mount("-t", "tmpfs", "-o", "size=1300k", "tmpfs") // room for two checkpoints
	t.Cleanup(func() { check(t, exec.Command("umount", "--lazy", c.path("run")).Run()) })

	c.start("coordinator --out run %s", c.options).exits(1).says("no space left on device").says("earlier checkpoints are unharmed")
	if checkpoints, _ := filepath.Glob(c.path("run/checkpoints/*")); len(checkpoints) != 2 {
		t.Errorf("left %v", checkpoints)
	}
	mount("-o", "remount,size=10m")
	again := c.start("coordinator --out run %s", c.options).says("Resuming")
	if c.finishes(again); again.said("Passing over") > 0 {
		t.Error("a checkpoint was damaged")
	}
}
