package coordinator

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/s3"
)

// uploads are sent in this order. So, as in a run directory, the metrics mark a whole set.
var uploads = []string{rundir.Model, rundir.Holdout, rundir.Report, rundir.Metrics}

// holdoutStart tells a run's holdout.csv from a user's table of the same name.
const holdoutStart = "row,actual,"

// uploadDue is in the run directory from the start of an upload until it has succeeded.
const uploadDue = ".upload-due"

// checkUpload refuses the addresses that would keep the same command from running twice.
func (o *Options) checkUpload() error {
	within := func(address, outer string) bool { // some servers resolve // and .. as a file system does
		return s3.Is(address) && s3.Is(outer) && strings.HasPrefix(path.Clean(address)+"/", path.Clean(outer)+"/")
	}
	replaces := func(input string) bool {
		return slices.ContainsFunc(uploads, func(name string) bool { return within(input, s3.Join(o.Upload, name)) })
	}
	switch {
	case s3.Is(o.Out):
		return fault.Inputf("--out must be a directory on disk; --upload copies its results to s3://")
	case o.Upload == "":
		return nil
	case !s3.Is(o.Upload):
		return fault.Inputf("--upload must be of the form s3://bucket/prefix; --out names a directory on disk")
	case within(o.Upload, o.Data) || within(o.Upload, o.TestData):
		return fault.Inputf("--upload is within --data or --test-data, where the results would be read as rows: choose another prefix")
	case replaces(o.Data) || replaces(o.TestData):
		return fault.Inputf("--upload would replace the table of --data or --test-data with a result of the same name: choose another prefix")
	case replaces(o.Settings.StartPath):
		return fault.Inputf("--upload would lose the model of --init, which a resume needs: choose another prefix")
	}
	if err := s3.Check(o.Upload); err != nil {
		return fmt.Errorf("--upload: %w", err)
	}
	return nil
}

// tryUpload shows that --upload can be written to, before any time is spent.
func (r *run) tryUpload(ctx context.Context) error {
	if r.options.Upload == "" {
		return nil
	}
	trial := s3.Join(r.options.Upload, ".lockstep-"+rand.Text())
	if err := r.store.Write(ctx, trial, []byte("A trial write, which may be deleted.\n"), false); err != nil {
		return fmt.Errorf("--upload: %w", err)
	}
	if err := r.store.Remove(ctx, trial); err != nil { // keys that cannot delete are enough
		r.log.Printf("A trial object is left behind: %v.", err)
	}
	return nil
}

// openDirectory opens the run directory, once --upload is known to have room for this run.
func (r *run) openDirectory(ctx context.Context, path string) (*rundir.Dir, error) {
	if r.options.Upload != "" {
		if _, err := r.survey(ctx); err != nil {
			return nil, fmt.Errorf("--upload: %w", err)
		}
		// Even with --overwrite, a run that lacks only its upload is not trained again.
		if _, err := os.Stat(filepath.Join(path, uploadDue)); err == nil {
			if dir, err := rundir.Open(path, r.identity, false); err == nil {
				return dir, nil
			}
		}
	}
	return rundir.Open(path, r.identity, r.options.Overwrite)
}

// An occupant is whose results a prefix holds.
type occupant int

const (
	nobody occupant = iota
	thisRun
	anotherRun
)

// survey finds the occupant of --upload. An object of unknown origin is an error, and without --overwrite so is another run.
func (r *run) survey(ctx context.Context) (occupant, error) {
	prefix := r.options.Upload
	unknown := func(name string) error {
		return fault.Inputf("%s holds a %s of unknown origin, which even --overwrite does not replace: move it, or give another --upload", prefix, name)
	}
	text, err := r.store.ReadAll(ctx, s3.Join(prefix, rundir.IdentityFile))
	claimed := !errors.Is(err, fs.ErrNotExist)
	if claimed && err != nil {
		return nobody, err
	} else if claimed && !isIdentity(text) {
		return nobody, unknown(rundir.IdentityFile)
	}
	for _, name := range uploads {
		if claimed && name != rundir.Holdout { // the only one that a run may not have written
			continue
		}
		start, err := r.store.Peek(ctx, s3.Join(prefix, name), len(holdoutStart))
		if err == nil && (!claimed || string(start) != holdoutStart) {
			return nobody, unknown(name)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nobody, err
		}
	}
	if !claimed {
		return nobody, nil
	} else if conflict := r.identity.Conflict(text); conflict == "" {
		return thisRun, nil
	} else if !r.options.Overwrite {
		return anotherRun, fault.Inputf("%s holds %s\nGive another --upload, or --overwrite to replace it.", prefix, conflict)
	}
	return anotherRun, nil
}

// isIdentity tells a run's run.json from another program's.
func isIdentity(text []byte) bool {
	var id rundir.Identity
	return json.Unmarshal(text, &id) == nil && id.Data != "" && id.Options != nil
}

// deliver reports a finished run, and copies its results to --upload.
func (r *run) deliver(ctx context.Context, out io.Writer) error {
	if r.options.Upload == "" {
		return r.report(out)
	}
	if err := r.dir.WriteBytes(uploadDue, nil); err != nil {
		return err
	}
	if err := r.report(out); err != nil {
		return err
	}
	if err := r.upload(ctx); err != nil {
		if fault.IsInput(err) { // the options were sound when the run began, so a retry may well succeed
			err = errors.New(err.Error())
		}
		return fmt.Errorf("--upload: %w\nThe results are safe in %s, and the same command uploads them without training again", err, r.dir.Path)
	}
	if err := os.Remove(r.dir.File(uploadDue)); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "Uploaded: %s\n", s3.Join(r.options.Upload, ""))
	return err
}

// upload replaces another run's model in one step, so the prefix keeps a model wherever it stops.
func (r *run) upload(ctx context.Context) error {
	at := func(name string) string { return s3.Join(r.options.Upload, name) }
	found, err := r.survey(ctx) // again, since training takes time
	if err != nil {
		return err
	}
	names := uploads
	switch found {
	case nobody:
		identity, err := os.ReadFile(r.dir.File(rundir.IdentityFile))
		if err == nil {
			err = r.store.Write(ctx, at(rundir.IdentityFile), identity, true)
		}
		if err != nil {
			return err
		}
	case anotherRun:
		// The old scores go first, so that they never describe the new model. The old model keeps its identity while it stays.
		for _, name := range slices.Backward(uploads[1:]) {
			if err := r.store.Remove(ctx, at(name)); err != nil {
				return err
			}
		}
		names = slices.Concat([]string{rundir.Model, rundir.IdentityFile}, uploads[1:])
	}
	for _, name := range names {
		if name == rundir.Holdout && r.rows.Held == 0 {
			continue
		}
		if err := r.store.Upload(ctx, at(name), r.dir.File(name)); err != nil {
			return err
		}
	}
	return nil
}
