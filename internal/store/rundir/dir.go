// Package rundir keeps a run's directory: whose it is, its results and its checkpoints.
package rundir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/lockstep-train/lockstep/internal/inputerr"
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

// results are in the order of their removal, which leaves no run looking finished without its model.
var results = []string{Report, Metrics, Holdout, Progress, Model}

// A Dir is a run directory that this process has locked.
type Dir struct {
	Path     string
	folder   // where the run writes: Path, or its replacement folder until Finish
	Identity Identity
	lock     *flock.Flock
}

// A folder holds the files of at most one run.
type folder struct {
	path string
	disk disk
}

// Open locks a directory and checks that it holds this run or none. With overwrite,
// another run or a finished one gives way, but stays whole until Finish.
func Open(path string, identity Identity, overwrite bool) (*Dir, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, fmt.Errorf("--out: %w", inputerr.File(err))
	}
	d := &Dir{Path: path, folder: folder{path, osDisk{}}, Identity: identity, lock: flock.New(filepath.Join(path, lockFile))}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("--out: %w", inputerr.File(err))
	} else if !locked { // no input error, since the other may be about to end
		return nil, fmt.Errorf("another coordinator is running in %s: wait for it, or give another --out", path)
	}
	if err := d.choose(overwrite); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// choose decides in which folder the run writes.
func (d *Dir) choose(overwrite bool) error {
	if err := d.moveUp(); err != nil {
		return err
	}
	theirs, err := d.readIdentity()
	if err != nil {
		return err
	}
	next := d.sub(replacement)
	if theirs != nil && theirs.ID() == d.Identity.ID() {
		if !d.finished() {
			return d.checkOwner(results...)
		} else if !overwrite {
			return d.checkOwner(Model)
		}
	}
	if err := d.checkOwner(results...); err != nil || theirs == nil {
		return err
	}
	if !overwrite && !next.holds(d.Identity) {
		return inputerr.Errorf("%s holds %s\nGive another --out, or --overwrite to replace it.", d.Path, d.Identity.Conflict(*theirs))
	}
	d.folder = next
	return nil
}

func (f folder) sub(name string) folder { return folder{f.File(name), f.disk} }

// File returns the path at which the run has a file.
func (f folder) File(name string) string { return filepath.Join(f.path, name) }

func (f folder) has(name string) bool {
	_, err := os.Lstat(f.File(name))
	return err == nil
}

func (f folder) finished() bool { return f.has(Metrics) && f.has(Model) }

// Replacing reports whether the directory still holds the run that this one is to replace.
func (d *Dir) Replacing() bool { return d.path != d.Path }

// Finished reports whether the directory holds this run's results.
func (d *Dir) Finished() bool { return !d.Replacing() && d.finished() }

// Reported reports whether the directory holds the report too.
func (d *Dir) Reported() bool { return d.Finished() && d.has(Report) }

// Begin claims the directory for the run.
func (d *Dir) Begin() error {
	if !d.holds(d.Identity) { // an earlier replacement may have been abandoned
		if err := d.Clear(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(d.File(checkpoints), 0o777); err != nil {
		return err
	}
	return d.WriteJSON(IdentityFile, d.Identity)
}

// Clear removes this run's files and no others. The identity goes last,
// so that a crash cannot leave one run's files to pass for another's.
func (d *Dir) Clear() error {
	if err := d.remove(slices.Concat(results, d.ownCheckpoints(), []string{claimsFile, IdentityFile})...); err != nil {
		return err
	}
	if d.Replacing() {
		d.removeIfEmpty()
	}
	return nil
}

// remove deletes those of the named files that the folder's run wrote.
func (f folder) remove(names ...string) error {
	for _, name := range slices.DeleteFunc(slices.Clone(names), func(name string) bool { return f.checkOwner(name) != nil }) {
		if err := f.disk.Remove(f.File(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("removing %s: %w", f.File(name), err)
		}
	}
	return nil
}

// Close releases the lock, as the end of the process would.
func (d *Dir) Close() { _ = d.lock.Unlock() }

// A run that replaces another trains in the folder replacement. Once it is complete, that folder is
// renamed to replacing, from where its files move up. Readers of tables skip names that start with a dot.
const replacement, replacing = ".replacement", ".replacing"

// Finish writes the metrics, which mark the run as finished. Only then does any run that it replaces give way.
func (d *Dir) Finish(metrics any) error {
	if err := d.WriteJSON(Metrics, metrics); err != nil || !d.Replacing() {
		return err
	}
	old := folder{d.Path, d.disk}
	if err := old.checkOwner(results...); err != nil {
		return err
	}
	// The old model stays until the new one is renamed over it, so there is always one to serve.
	if err := old.remove(slices.Concat([]string{Report, Metrics, Holdout, Progress}, old.ownCheckpoints())...); err != nil {
		return err
	}
	if err := d.rename(d.path, old.File(replacing)); err != nil {
		return fmt.Errorf("replacing the run in %s: %w", d.Path, err)
	}
	d.folder = old
	return d.moveUp()
}

// moveUp ends a replacement, which this process or one that crashed has begun.
func (f folder) moveUp() error {
	if !f.has(replacing) {
		return nil
	}
	next := f.sub(replacing)
	err := os.MkdirAll(f.File(checkpoints), 0o777)
	for _, name := range slices.Concat([]string{Model, claimsFile, IdentityFile}, next.checkpointNames(), []string{Progress, Holdout, Metrics}) {
		if err == nil && next.has(name) {
			err = f.rename(next.File(name), f.File(f.freeName(name)))
		}
	}
	if err != nil {
		return fmt.Errorf("replacing the run in %s: %w", f.path, err)
	}
	next.removeIfEmpty()
	return nil
}

func (f folder) removeIfEmpty() {
	for _, folder := range []folder{f.sub(checkpoints), f} {
		_ = f.disk.Remove(folder.File(partialFile))
		_ = f.disk.Remove(folder.path) // which fails unless it is empty
	}
}
