//go:build unix

package e2e

import (
	"slices"
	"testing"

	"github.com/lockstep-train/lockstep/nn"
)

func TestBF16KeepsItsBytesAndRefusesWorkersThatLackIt(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--precision bf16 --recipe quick --hidden 9 --epochs 1")
	coordinator := c.coordinator(2)
	if lacking := slices.IndexFunc(nn.KernelSets(), func(set string) bool { return set == "avx2" || set == "neon" }); lacking >= 0 {
		kernels := "--kernels " + nn.KernelSets()[lacking]
		c.worker(kernels).exits(1).says("needs a CPU with AVX-512 BF16")
		coordinator.says("needs a CPU with AVX-512 BF16")
		c.start("coordinator --precision bf16 %s", kernels).exits(2).says("needs a CPU with AVX-512 BF16")
	}

	// The portable kernels compute it anywhere, and stand in where the CPU cannot.
	fastest, err := nn.NewCPU(1, "")
	check(t, err)
	defer fastest.Close()
	if fastest.Check(nn.BF16) != nil {
		c.machine = c.with("LOCKSTEP_KERNELS=portable")
	}
	c.finishes(coordinator, c.worker(), c.worker("--kernels portable"))
	c.start("coordinator --out run %s", override(c.options, "--precision fp32")).exits(2).says(`--precision was "bf16" and is now "fp32"`)
	if c.run("coordinator --out fp32 %s", override(c.options, "--precision fp32")); c.model("fp32") == c.model("run") {
		t.Error("bf16 gives the model of fp32")
	}
}
