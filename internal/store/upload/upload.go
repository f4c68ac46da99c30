// Package upload copies a run's results to a prefix in object storage.
package upload

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
)

// uploads are sent in this order. So, as in a run directory, the metrics mark a whole set.
var uploads = []string{rundir.Model, rundir.Holdout, rundir.Report, rundir.Metrics}

// holdoutStart tells a run's holdout.csv from a user's table of the same name.
const holdoutStart = "row,actual,"

// uploadDue is in the run directory from the start of an upload until it has succeeded.
const uploadDue = ".upload-due"

// An Upload is --upload. With no Prefix it does nothing.
type Upload struct {
	Prefix    string
	Overwrite bool
	store     s3.Store
}

// Check refuses the addresses that would keep the same command from running twice.
func (u *Upload) Check(out, data, testData, start string) error {
	within := func(address, outer string) bool { // some servers resolve // and .. as a file system does
		return s3.Is(address) && s3.Is(outer) && strings.HasPrefix(path.Clean(address)+"/", path.Clean(outer)+"/")
	}
	replaces := func(input string) bool {
		return slices.ContainsFunc(uploads, func(name string) bool { return within(input, s3.Join(u.Prefix, name)) })
	}
	switch {
	case s3.Is(out):
		return inputerr.Errorf("--out must be a directory on disk; --upload copies its results to s3://")
	case u.Prefix == "":
		return nil
	case !s3.Is(u.Prefix):
		return inputerr.Errorf("--upload must be of the form s3://bucket/prefix; --out names a directory on disk")
	case within(u.Prefix, data) || within(u.Prefix, testData):
		return inputerr.Errorf("--upload is within --data or --test-data, where the results would be read as rows: choose another prefix")
	case replaces(data) || replaces(testData):
		return inputerr.Errorf("--upload would replace the table of --data or --test-data with a result of the same name: choose another prefix")
	case replaces(start):
		return inputerr.Errorf("--upload would lose the model of --init, which a resume needs: choose another prefix")
	}
	if err := s3.Check(u.Prefix); err != nil {
		return fmt.Errorf("--upload: %w", err)
	}
	return nil
}

// Try shows that --upload can be written to, before any time is spent.
func (u *Upload) Try(ctx context.Context, log phrase.Logger) error {
	if u.Prefix == "" {
		return nil
	}
	trial := s3.Join(u.Prefix, ".lockstep-"+rand.Text())
	if err := u.store.Write(ctx, trial, []byte("A trial write, which may be deleted.\n"), false); err != nil {
		return fmt.Errorf("--upload: %w", err)
	}
	if err := u.store.Remove(ctx, trial); err != nil { // keys that cannot delete are enough
		log.Printf("A trial object is left behind: %v.", err)
	}
	return nil
}

// OpenDirectory opens the run directory, once --upload is known to have room for this run.
func (u *Upload) OpenDirectory(ctx context.Context, path string, identity rundir.Identity) (*rundir.Dir, error) {
	if u.Prefix != "" {
		if _, err := u.findOwner(ctx, identity); err != nil {
			return nil, fmt.Errorf("--upload: %w", err)
		}
		// Even with --overwrite, a run that lacks only its upload is not trained again.
		if _, err := os.Stat(filepath.Join(path, uploadDue)); err == nil {
			if dir, err := rundir.Open(path, identity, false); err == nil {
				return dir, nil
			}
		}
	}
	return rundir.Open(path, identity, u.Overwrite)
}

// An owner is whose results a prefix holds.
type owner int

const (
	nobody owner = iota
	thisRun
	anotherRun
)

// findOwner finds whose results --upload holds. An object of unknown origin is an error, and without --overwrite so is another run.
func (u *Upload) findOwner(ctx context.Context, identity rundir.Identity) (owner, error) {
	unknown := func(name string) error {
		return inputerr.Errorf("%s holds a %s of unknown origin, which even --overwrite does not replace: move it, or give another --upload", u.Prefix, name)
	}
	text, err := u.store.ReadAll(ctx, s3.Join(u.Prefix, rundir.IdentityFile))
	var theirs rundir.Identity
	claimed := !errors.Is(err, fs.ErrNotExist)
	if claimed && err != nil {
		return nobody, err
	} else if claimed && (json.Unmarshal(text, &theirs) != nil || theirs.Data == "" || theirs.Options == nil) { // another program's
		return nobody, unknown(rundir.IdentityFile)
	}
	for _, name := range uploads {
		if claimed && name != rundir.Holdout { // the only one that a run may not have written
			continue
		}
		start, err := u.store.Peek(ctx, s3.Join(u.Prefix, name), len(holdoutStart))
		if err == nil && (!claimed || string(start) != holdoutStart) {
			return nobody, unknown(name)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nobody, err
		}
	}
	switch {
	case !claimed:
		return nobody, nil
	case theirs.ID() == identity.ID():
		return thisRun, nil
	case !u.Overwrite:
		return anotherRun, inputerr.Errorf("%s holds %s\nGive another --upload, or --overwrite to replace it.", u.Prefix, identity.Conflict(theirs))
	}
	return anotherRun, nil
}

// Deliver calls report, which completes a finished run's directory, and then copies the results.
func (u *Upload) Deliver(ctx context.Context, dir *rundir.Dir, report func() error) error {
	if u.Prefix == "" {
		return report()
	}
	if err := dir.WriteBytes(uploadDue, nil); err != nil {
		return err
	}
	if err := report(); err != nil {
		return err
	}
	if err := u.send(ctx, dir); err != nil { // no input error: the options were sound when the run began, so a retry may well succeed
		return fmt.Errorf("--upload: %s\nThe results are safe in %s, and the same command uploads them without training again", err.Error(), dir.Path)
	}
	return os.Remove(dir.File(uploadDue))
}

// send replaces another run's model in one step, so the prefix keeps a model wherever it stops.
func (u *Upload) send(ctx context.Context, dir *rundir.Dir) error {
	at := func(name string) string { return s3.Join(u.Prefix, name) }
	found, err := u.findOwner(ctx, dir.Identity) // again, since training takes time
	if err != nil {
		return err
	}
	names := uploads
	switch found {
	case nobody:
		identity, err := os.ReadFile(dir.File(rundir.IdentityFile))
		if err == nil {
			err = u.store.Write(ctx, at(rundir.IdentityFile), identity, true)
		}
		if err != nil {
			return err
		}
	case anotherRun:
		// The old scores go first, so that they never describe the new model. The old model keeps its identity while it stays.
		for _, name := range slices.Backward(uploads[1:]) {
			if err := u.store.Remove(ctx, at(name)); err != nil {
				return err
			}
		}
		names = slices.Concat([]string{rundir.Model, rundir.IdentityFile}, uploads[1:])
	}
	for _, name := range names {
		if _, err := os.Stat(dir.File(name)); name == rundir.Holdout && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := u.store.Upload(ctx, at(name), dir.File(name)); err != nil {
			return err
		}
	}
	return nil
}
