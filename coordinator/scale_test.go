package coordinator

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/lockstep-train/lockstep/internal/sample"
	"github.com/lockstep-train/lockstep/internal/spool"
	"github.com/lockstep-train/lockstep/worker"
)

// The table is large enough for many chunks, hands and shuffle windows, a sampled fit and a hashed split.
func TestNeitherThreadsNorSpoolingChangeTheModel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.csv")
	check(t, os.WriteFile(path, sample.CSV(200_000), 0o600))
	args := []string{"--data", path, "--target", sample.Target, "--hidden", "4", "--epochs", "1", "--batch", "512"}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	o, j, cpu := prepared(t, args...)
	want := start(t, o, j, cpu, &local{cpu: cpu, log: quiet})()

	runtime.GOMAXPROCS(7)
	const debt = 1 << 40 // puts every array of the coordinator and the worker on disk
	spool.Budget.Add(-debt)
	defer spool.Budget.Add(debt)
	o, j, cpu = prepared(t, append(args, "--workers", "1")...)
	c, options := openCluster(t, cpu)
	model := start(t, o, j, cpu, c)
	check(t, worker.Run(t.Context(), options, quiet))
	if !bytes.Equal(model(), want) {
		t.Error("the models differ")
	}
}
