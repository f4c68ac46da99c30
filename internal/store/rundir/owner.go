package rundir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/store/safetensors"
)

// signatures tell a result from a user's file of the same name, by its first bytes. A crash may leave one empty, or all zeros.
var signatures = map[string]*regexp.Regexp{
	Model:    regexp.MustCompile(`(?s)^.{0,8}\{"__metadata__":\{"architecture":"\[?\{\\"widths\\"`),
	Metrics:  regexp.MustCompile(`^\{\s*"steps":`),
	Progress: regexp.MustCompile(`^\{"step":`),
	Holdout:  regexp.MustCompile(`^row,actual,prediction\b`),
	Report:   regexp.MustCompile(`<title>Predicting .* · Lockstep</title>`),
}

// signatureBytes reaches past a report's style sheet.
const signatureBytes = 64 << 10

// checkOwner refuses any of the named results that exists, unless the folder has a run's identity and the file is of that run's making.
func (f folder) checkOwner(names ...string) error {
	for _, name := range names {
		if !slices.Contains(results, name) || !f.has(name) {
			continue
		}
		if own, err := f.wrote(name); err != nil {
			return inputerr.File(err)
		} else if !own {
			return inputerr.Errorf("%s holds a %s of unknown origin, which not even --overwrite replaces: move it, or give another --out", f.path, name)
		}
	}
	return nil
}

func (f folder) wrote(name string) (bool, error) {
	if info, err := os.Lstat(f.File(name)); err != nil || !info.Mode().IsRegular() || !f.has(IdentityFile) {
		return false, err
	}
	if name == Model {
		if metadata, err := safetensors.ReadMetadata(f.File(Model)); err == nil { // or else it is damaged, or no model
			claims, err := os.ReadFile(f.File(claimsFile))
			if errors.Is(err, fs.ErrNotExist) { // earlier releases kept none
				return metadata["format"] == "lockstep-model" && f.has(Metrics), nil
			}
			return bytes.Contains(claims, claim(metadata["sha256"])), err
		}
	}
	file, err := os.Open(f.File(name))
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }() // it was only read
	start, err := io.ReadAll(io.LimitReader(file, signatureBytes))
	return signatures[name].Match(start) || len(bytes.Trim(start, "\x00")) == 0, err
}

// claimsFile has the checksum of the model that the run wrote, since a model's file does not name its run.
const claimsFile = ".lockstep-model"

var checksumEntry = regexp.MustCompile(`"sha256":"\w+"`)

func claim(checksum string) []byte { return []byte(`"sha256":"` + checksum + `"`) }

// claimModel comes before the model is written. It also lists the one that is there, so that a crash may leave either.
func (f folder) claimModel(model []byte) error {
	if err := f.checkOwner(Model); err != nil {
		return err
	}
	old, _ := safetensors.ReadMetadata(f.File(Model)) // there may be none
	return f.WriteBytes(claimsFile, slices.Concat(checksumEntry.Find(model), claim(cmp.Or(old["sha256"], "none"))))
}

// readIdentity returns nil if the folder has none.
func (f folder) readIdentity() (*Identity, error) {
	text, err := os.ReadFile(f.File(IdentityFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, inputerr.File(err)
	}
	var id Identity
	if json.Unmarshal(text, &id) != nil || id.Data == "" || id.Arithmetic == 0 {
		return nil, inputerr.Errorf("%s holds a %s that is damaged or of unknown origin: move it, or give another --out", f.path, IdentityFile)
	}
	return &id, nil
}

func (f folder) holds(id Identity) bool {
	theirs, _ := f.readIdentity()
	return theirs != nil && theirs.ID() == id.ID()
}

// Files lists the paths at which a run in the directory writes, with one checkpoint to stand for all.
func Files(path string) (files []string) {
	for _, name := range append([]string{IdentityFile, checkpoints + "/step-000000000000.safetensors"}, results...) {
		files = append(files, filepath.Join(path, name), filepath.Join(path, replacement, name))
	}
	return files
}

// Add writes a file that is no result into the directory, unless it is there already. It replaces nothing.
func (d *Dir) Add(name string, contents []byte) error {
	top := folder{d.Path, d.disk}
	if !top.has(name) {
		return top.WriteBytes(name, contents)
	}
	if theirs, err := os.ReadFile(top.File(name)); err != nil || bytes.Equal(theirs, contents) {
		return inputerr.File(err)
	}
	return inputerr.Errorf("%s holds a %s of unknown origin: move it, or give another --out", d.Path, name)
}
