package coordinator

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/sample"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/worker"
)

// The table is large enough for many chunks and shuffle windows, a sampled fit and a hashed split.
func TestNeitherThreadsNorSpoolingChangeTheModel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.csv")
	check(t, os.WriteFile(path, sample.CSV(200_000), 0o600))
	o := Options{Data: path, Target: sample.Target, Params: map[string]any{"hidden": 4, "epochs": 1, "batch": 512}}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := background(t, o, nil)()

	runtime.GOMAXPROCS(7)
	const debt = 1 << 40 // puts every array of the coordinator and the worker on disk
	spool.Budget.Add(-debt)
	defer spool.Budget.Add(debt)
	log, joiner := withWorker(t, &o)
	model := background(t, o, log)
	check(t, worker.Run(t.Context(), joiner(), nil))
	if !bytes.Equal(model(), want) {
		t.Error("the models differ")
	}
}

func TestAWorkerThatCannotSpoolFailsWithItsOwnError(t *testing.T) {
	o := Options{Threads: 1, Params: map[string]any{"hidden": 8, "epochs": 1, "sync-every": 4}}
	want := trainedAlone(t, o)
	log, joiner := withWorker(t, &o)
	r, x := prepared(t, o, log)
	networks, options := r.trainInBackground(t, x), joiner()

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	budget := spool.Budget.Swap(-1 << 40)
	err := worker.Run(t.Context(), options, nil)
	spool.Budget.Store(budget)
	if !strings.Contains(fmt.Sprint(err), "set TMPDIR") {
		t.Errorf("the worker ended with %v", err)
	}
	if check(t, worker.Run(t.Context(), options, nil)); !reflect.DeepEqual(networks(), want) {
		t.Error("the networks differ from one process's")
	}
}
