package rundir

import (
	"fmt"
	"os"
	"slices"
)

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
			err = f.rename(next.File(name), f.File(f.vacancy(name)))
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
