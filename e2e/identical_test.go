//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep-train/lockstep/nn"
)

// brief has every kind of round and of member, a short last step, and networks large enough for threads to share a sum.
const brief = "--hidden 170,140 --epochs 1 --batch 100 --holdout 0.85"

func needKernels(t *testing.T, set string) {
	if !slices.Contains(nn.KernelSets(), set) {
		t.Skipf("this CPU lacks %s", set)
	}
	if racing && set != nn.KernelSets()[0] {
		t.Skip("the fastest set shows the race detector as much")
	}
}

var buildARM = sync.OnceValues(func() ([]byte, error) {
	build := exec.Command("go", "build", "-o", filepath.Join(bin, "arm64")+"/", "../cmd/coordinator")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	return build.CombinedOutput()
})

// emulateARM returns a machine that runs the command arm64/coordinator under QEMU.
func emulateARM(t *testing.T) machine {
	qemu, err := exec.LookPath("qemu-aarch64-static")
	if err != nil || runtime.GOARCH == "arm64" || testing.Short() {
		t.Skip("needs qemu-aarch64-static on a CPU other than arm64, and no -short")
	}
	if out, err := buildARM(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	m := newMachine(t)
	m.wrapper = []string{qemu}
	return m
}

// The hash holds on every CPU. If it must change, so must nn.ArithmeticVersion, the model's format version or the recipe.
func TestSameBytesOnAnyCluster(t *testing.T) {
	t.Parallel()
	const want = "63cb44c31ba8da65fac2c8f7dc4d5e35c5e56af570ae814515217872f32124c4"
	requireModel := func(t *testing.T, m machine) {
		if got := m.model("run"); got != want {
			t.Errorf("the model's SHA-256 is %s, want %s", got, want)
		}
	}
	for _, set := range []string{"avx512", "avx2", "neon", "portable"} {
		for threads := 1; threads <= 2; threads++ {
			t.Run(fmt.Sprintf("one process, %s, %d threads", set, threads), func(t *testing.T) {
				needKernels(t, set)
				m := newMachine(t).with("LOCKSTEP_KERNELS=" + set)
				m.run("coordinator --out run --threads %d %s", threads, brief).says(set + " kernels")
				requireModel(t, m)
			})
		}
	}
	// Go fuses multiplies and adds on arm64, so this also covers the arithmetic between the CSV text and the kernels.
	t.Run("one process, emulated neon", func(t *testing.T) {
		t.Parallel()
		m := emulateARM(t)
		m.run("arm64/coordinator --out run --threads 2 %s", brief).says("neon kernels")
		requireModel(t, m)
	})
	for _, workers := range []int{1, 3, 4} {
		for threads := 1; threads <= 2; threads++ {
			t.Run(fmt.Sprintf("%d spawned workers, %d threads", workers, threads), func(t *testing.T) {
				m := newMachine(t)
				m.run("coordinator --out run --spawn --workers %d --threads %d %s", workers, threads, brief)
				requireModel(t, m)
			})
		}
	}
	t.Run("workers on different kernel sets", func(t *testing.T) {
		c, sets := newCluster(t, brief), nn.KernelSets()
		processes := []*process{c.coordinator(4)}
		for i := range 4 {
			processes = append(processes, c.worker("--kernels", sets[i%len(sets)]))
		}
		c.finishes(processes...)
		requireModel(t, c.machine)
	})
}

// testdata/run-1 is a run with a checkpoint of version 1. It never changes.
func TestAStoredRunResumes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--hidden 4 --bins 2 --epochs 200 --members 1 --validation 0 --embedding 0 --thresholds 0 --input-scale=false --average=false "+
		"--activation relu --schedule linear --lr 0.01 --dropout 0.15 --weight-decay 1.6")
	check(t, os.CopyFS(c.path("run"), os.DirFS("testdata/run-1")))
	c.finishes(c.start("coordinator --out run %s", c.options).says("Resuming after step"))
}

func TestThreeRowsOnEightWorkers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--data three.csv --target y --holdout 0 --epochs 5")
	c.write("three.csv", "x,y\n1,a\n2,b\n3,a\n")
	c.finishes(c.start("coordinator --out run --workers 8 --spawn %s", c.options).says("runs on worker"))
	c.run("coordinator --out shared --workers 8 --spawn --exchange coordinator %s", c.options).says("are spares").says("ms of exchanging")
	if c.model("shared") != c.model("run") {
		t.Error("the models differ")
	}
}

func TestSixtyFourWorkersAllCompute(t *testing.T) {
	if racing {
		t.Skip("65 processes under the race detector are too slow to keep up their heartbeats")
	}
	c := newCluster(t, "--recipe plain --hidden 8 --epochs 30 --batch 4096 --holdout 0")
	c.finishes(c.start("coordinator --out run --workers 64 --spawn --exchange coordinator %s", c.options).says("Starting with 64 workers and 64 shards"))
}

// 50 million parameters are 200 MB, far beyond gRPC's limit on a message.
func TestFiftyMillionParameters(t *testing.T) {
	t.Parallel()
	if racing || testing.Short() || len(nn.KernelSets()) == 1 {
		t.Skip("too slow with the race detector, -short or portable kernels")
	}
	c := newCluster(t, "--data few.csv --target y --recipe plain --hidden 7100,7100 --epochs 1 --holdout 0 --optimizer sgd")
	c.write("few.csv", "x,y\n"+strings.Repeat("1,a\n2,b\n", 33))
	c.finishes(c.start("coordinator --out run --workers 1 --spawn %s", c.options))
	if got := c.metrics("run").Parameters; got < 50_000_000 {
		t.Errorf("only %d parameters", got)
	}
}
