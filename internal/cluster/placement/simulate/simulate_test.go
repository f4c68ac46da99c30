package simulate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep-train/lockstep/internal/cluster/placement"
)

var (
	slowLink = placement.Link{RoundTrip: 1e-3, BytesPerSecond: 12.5e6}
	gigabit  = placement.Link{RoundTrip: 2e-4, BytesPerSecond: 125e6}
	fastLink = placement.Link{RoundTrip: 5e-5, BytesPerSecond: 1250e6}
)

// network is a fit of so many weights and rows in a batch, which takes some seconds on one thread.
func network(weights, batch, seconds float64) Fit {
	work := 3 * weights * batch
	step := work / 3e10
	return Fit{placement.Fit{Work: work, Bytes: 4 * weights, SnapshotBytes: 20 * weights, Shards: int(batch) / 64}, seconds / step, step, nil}
}

func small(seconds ...float64) (fits []Fit) {
	for _, s := range seconds {
		fits = append(fits, network(60_000, 512, s))
	}
	return fits
}

func equal(workers, threads int) []Worker {
	return slices.Repeat([]Worker{{Threads: threads, Speed: 1}}, workers)
}

func TestScenarios(t *testing.T) {
	wide := network(2e6, 1024, 100)
	for _, c := range []struct {
		name    string
		fits    []Fit
		cluster Cluster
		most    float64 // seconds
		group   [2]int  // the least and the most of the largest
	}{
		{"the longest go first", small(2, 2, 2, 6), Cluster{equal(2, 1), slowLink}, 6.5, [2]int{1, 1}},
		{"three take turns on two", small(10, 10, 10), Cluster{equal(2, 1), gigabit}, 15.5, [2]int{1, 2}},
		{"a slow worker holds nothing up", small(slices.Repeat([]float64{4}, 24)...), Cluster{append(equal(3, 1), Worker{1, 0.2, 0}), gigabit}, 96 / 3.2 / 0.95, [2]int{1, 3}},
		{"a fit leaves a slow worker", small(10), Cluster{[]Worker{{1, 0.2, 0}, {1, 1, 0}}, slowLink}, 10.7, [2]int{1, 1}},
		{"a late worker gets work at once", small(10, 10), Cluster{[]Worker{{1, 1, 0}, {1, 1, 3}}, slowLink}, 13.2, [2]int{1, 1}},
		{"a small network stays whole on slow links", small(5), Cluster{equal(4, 1), slowLink}, 5.1, [2]int{1, 1}},
		{"a wide network takes a group", []Fit{wide}, Cluster{equal(8, 1), fastLink}, 18, [2]int{8, 8}},
		{"a group takes no more than help", []Fit{network(2e5, 16384, 20)}, Cluster{equal(256, 1), gigabit}, 4, [2]int{16, 128}},
		{"two wide networks share the workers", []Fit{wide, wide}, Cluster{equal(8, 1), fastLink}, 30, [2]int{4, 8}},
		{"networks that share a large worker still form groups", []Fit{network(2e6, 8192, 800), network(2e6, 8192, 800)}, Cluster{append(equal(1, 16), equal(10, 8)...), fastLink}, 45, [2]int{4, 11}},
		{"two networks share sixteen threads", []Fit{network(2e5, 2048, 80), network(5e4, 2048, 20)}, Cluster{equal(1, 16), fastLink}, 10, [2]int{1, 1}},
		{"fits spread over large workers", small(8, 8, 8, 8), Cluster{[]Worker{{4, 1, 0}, {4, 1, 0.5}}, slowLink}, 5, [2]int{1, 1}},
	} {
		if o := c.cluster.Run(c.fits); o.Seconds > c.most || o.LargestGroup < c.group[0] || o.LargestGroup > c.group[1] {
			t.Errorf("%s: got %+v, want at most %.3g s and a largest group of %v", c.name, o, c.most, c.group)
		}
	}
}

func TestAClusterIsNeverMuchSlowerThanItsBestMachine(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		c, best := Cluster{Link: []placement.Link{slowLink, gigabit, fastLink}[r.IntN(3)]}, Worker{Threads: 2, Speed: 1}
		for range r.IntN(8) {
			c.Workers = append(c.Workers, Worker{Threads: 1 + r.IntN(2), Speed: 0.1 + 0.9*r.Float64()})
		}
		c.Workers = append(c.Workers, best)
		var fits []Fit
		for range 1 + r.IntN(8) {
			fits = append(fits, network(float64(int(1000)<<r.IntN(9)), float64(int(64)<<r.IntN(6)), 5+10*r.Float64()))
		}
		together, alone := c.Run(fits), Cluster{[]Worker{best}, c.Link}.Run(fits)
		if together.Seconds > alone.Seconds/0.85 || together.Moves > 20*len(fits) {
			t.Errorf("seed %d: got %+v, and %+v alone", seed, together, alone)
		}
	}
}
