package rundir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/store/safetensors"
)

// Inputs are what a run made of its table. Every checkpoint has them, so that its
// weights meet the same rows and inputs again, whatever a later release would choose.
type Inputs struct {
	Encoding       *features.Encoding `json:"preprocessing"`
	InferredTask   string             `json:"inferred_task,omitempty"` // empty if --task gave it
	NumericColumns int                `json:"numeric_columns"`         // of numbers and dates, by which the recipe chose
	Notes          []features.Note    `json:"notes,omitempty"`
	Split          []byte             `json:"-"` // from [split.Split.Pack]
}

// inputsVersion is the first version of the formats whose checkpoints have Inputs.
const inputsVersion = 3

// A Stored run is one that a command may continue or report.
type Stored struct {
	Identity
	Path   string // of its directory
	folder folder
}

// Find lists the runs on the same data as wanted that a command with this --out could take up.
// An empty out stands for the unfinished runs in the default directories.
func Find(out string, wanted Identity, overwrite bool) (runs []Stored) {
	paths := []string{out}
	if out == "" {
		parent, prefix := filepath.Split(wanted.defaultPrefix())
		entries, _ := os.ReadDir(parent) // there may be none
		paths = nil
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), prefix) {
				paths = append(paths, filepath.Join(parent, entry.Name()))
			}
		}
	}
	for _, path := range paths {
		top := folder{path: path}
		for _, f := range []folder{top, top.sub(replacement)} {
			id, _ := f.readIdentity() // Open reports one that cannot be read
			if id != nil && id.Data == wanted.Data && (f != top || !f.finished() || out != "" && !overwrite) {
				runs = append(runs, Stored{*id, path, f})
			}
		}
	}
	return runs
}

// ErrNoInputs reports a run that has trained, but was stored before checkpoints had Inputs.
var ErrNoInputs = errors.New("its checkpoints have no inputs")

// Inputs returns those of the run's newest sound checkpoint, or nil if it has none.
func (s Stored) Inputs() (inputs *Inputs, err error) {
	err = s.folder.newest(func(file []byte) error {
		f, _, err := decodeHeader(file, s.ID())
		if err == nil && f.Version < inputsVersion {
			return ErrNoInputs
		} else if err == nil {
			inputs, err = decodeInputs(f)
		}
		return err
	}, func(string, error) {})
	if inputs == nil && err == nil && s.folder.finished() {
		if metadata, _ := safetensors.ReadMetadata(s.folder.File(Model)); metadata["version"] == "1" || metadata["version"] == "2" {
			return nil, ErrNoInputs
		}
	}
	return inputs, err
}
