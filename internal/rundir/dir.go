// Package rundir keeps a run's directory: whose it is, its results and its checkpoints.
package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/lockstep-train/lockstep/internal/fault"
)

// The names in a run directory. Metrics marks a finished run: only Report, which can be made again, is written after it.
const (
	Model    = "model.safetensors"
	Metrics  = "metrics.json"
	Progress = "progress.jsonl"
	Holdout  = "holdout.csv"
	Report   = "report.html"

	checkpoints  = "checkpoints"
	IdentityFile = "run.json"
	lockFile     = ".lock"
)

// A Dir is a run directory that this process has locked.
type Dir struct {
	Path     string
	identity Identity
	lock     *flock.Flock
	disk     disk
	stale    bool // what it holds gives way when training begins
}

// Open locks a directory and checks that it holds this run or none. With
// overwrite, another run or a finished one is dropped, but not before Begin.
func Open(path string, identity Identity, overwrite bool) (*Dir, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, fault.Inputf("--out: %w", err)
	}
	d := &Dir{Path: path, identity: identity, lock: flock.New(filepath.Join(path, lockFile)), disk: osDisk{}}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fault.Inputf("--out: %w", err)
	} else if !locked {
		return nil, fault.Inputf("another coordinator is running in %s: wait for it, or give another --out", path)
	}
	conflict := d.conflict()
	if conflict != "" && !overwrite {
		d.Close()
		return nil, fault.Inputf("%s holds %s\nGive another --out, or --overwrite to replace it.", path, conflict)
	}
	d.stale = overwrite && (conflict != "" || d.Finished())
	return d, nil
}

// conflict describes what the directory holds, unless that is this run or nothing.
func (d *Dir) conflict() string {
	text, err := os.ReadFile(d.File(IdentityFile))
	if errors.Is(err, fs.ErrNotExist) {
		names := []string{Model, Metrics, Progress, Holdout, Report}
		if i := slices.IndexFunc(names, d.has); i >= 0 {
			return fmt.Sprintf("a %s of unknown origin.", names[i])
		}
		return ""
	}
	if err != nil {
		return unreadable(err)
	}
	return d.identity.Conflict(text)
}

func unreadable(err error) string {
	return fmt.Sprintf("a run whose %s cannot be read (%v).", IdentityFile, err)
}

// Conflict describes the run whose IdentityFile has this text, unless it is this one.
func (id Identity) Conflict(text []byte) string {
	var theirs Identity
	if err := json.Unmarshal(text, &theirs); err != nil {
		return unreadable(err)
	}
	if differences := id.differences(theirs); differences != nil {
		return "a different run:\n  " + strings.Join(differences, "\n  ")
	}
	return ""
}

// File returns the path of a file in the directory.
func (d *Dir) File(name string) string { return filepath.Join(d.Path, name) }

func (d *Dir) has(name string) bool {
	_, err := os.Stat(d.File(name))
	return err == nil
}

// Finished reports whether the directory holds this run's results.
func (d *Dir) Finished() bool { return !d.stale && d.has(Metrics) && d.has(Model) }

// Reported reports whether the directory holds the report too.
func (d *Dir) Reported() bool { return d.Finished() && d.has(Report) }

// Begin claims the directory for the run.
func (d *Dir) Begin() error {
	if d.stale {
		if err := d.Clear(); err != nil {
			return err
		}
		d.stale = false
	}
	if err := os.MkdirAll(d.File(checkpoints), 0o777); err != nil {
		return err
	}
	return d.WriteJSON(IdentityFile, d.identity)
}

// Clear removes the files that a run writes and no others. The identity goes
// last, so that a crash cannot leave one run's files to pass for another's.
func (d *Dir) Clear() error {
	for _, name := range slices.Concat([]string{Report, Metrics, Model, Holdout, Progress}, d.checkpointNames(), []string{IdentityFile}) {
		if err := d.disk.Remove(d.File(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Close releases the lock, as the end of the process would.
func (d *Dir) Close() { _ = d.lock.Unlock() }
