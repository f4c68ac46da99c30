package coordinator

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/spool"
	"github.com/lockstep-train/lockstep/worker"
)

func TestAWorkerThatCannotSpoolFailsWithItsOwnError(t *testing.T) {
	o, j, cpu := prepared(t, "--hidden", "8", "--epochs", "1", "--workers", "1", "--threads", "1", "--sync-every", "4")
	want := start(t, o, j, cpu, &local{cpu: cpu, log: quiet})()
	c, options := openCluster(t, cpu)
	model := start(t, o, j, cpu, c)

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	budget := spool.Budget.Swap(-1 << 40)
	err := worker.Run(t.Context(), options, quiet)
	spool.Budget.Store(budget)
	if !strings.Contains(fmt.Sprint(err), "set TMPDIR") {
		t.Errorf("the worker ended with %v", err)
	}
	check(t, worker.Run(t.Context(), options, quiet))
	if !bytes.Equal(model(), want) || len(c.failed) != 1 {
		t.Errorf("want the model of one process and one failed worker, and got the failures %v", c.failed)
	}
}

func TestARunEndsOnlyAfterItsGraceOrRepeatedLosses(t *testing.T) {
	var failed stall
	failed.fail("first", 1)
	failed.fail("latest", failureGrace)
	if early, late := failed.verdict(failureGrace), failed.verdict(failureGrace+2); early != nil || !strings.HasSuffix(fmt.Sprint(late), "latest") {
		t.Errorf("got %v and then %v", early, late)
	}
	if few, many := (&stall{losses: mostLosses - 1}).verdict(1<<60), (&stall{losses: mostLosses}).verdict(0); few != nil || many == nil {
		t.Errorf("got %v and then %v", few, many)
	}
}
