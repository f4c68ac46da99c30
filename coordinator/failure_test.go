package coordinator

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/spool"
	"github.com/lockstep-train/lockstep/worker"
)

func TestARunEndsWithTheErrorOfAWorkerThatCannotSpool(t *testing.T) {
	o, j, cpu := prepared(t, "--hidden", "8", "--epochs", "2", "--workers", "1", "--sync-every", "4")
	dir, err := rundir.Open(t.TempDir(), j.identity, false)
	check(t, err)
	defer dir.Close()
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	const debt = 1 << 40 // puts the worker's shards on disk
	spool.Budget.Add(-debt)
	defer spool.Budget.Add(debt)

	c, options := openCluster(t, cpu)
	failed := make(chan error, 1)
	go func() { failed <- worker.Run(t.Context(), options, quiet) }()
	err = (&run{job: j, options: o, dir: dir, cpu: cpu, log: quiet}).carryOut(t.Context(), c)
	c.close(err)
	if err == nil || fault.IsInput(err) || !strings.Contains(err.Error(), "worker 1 has failed: spooling rows") || !strings.Contains(err.Error(), "the same command resumes") {
		t.Errorf("the run ended with %v", err)
	}
	if err := <-failed; !errors.Is(err, spool.ErrSpooling) {
		t.Errorf("the worker ended with %v", err)
	}
}
