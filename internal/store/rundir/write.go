package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/lockstep-train/lockstep/internal/store/atomicfile"
)

// A disk can also make a new name survive a crash.
type disk interface {
	atomicfile.Disk
	SyncDirectory(path string) error
}

type osDisk struct{ atomicfile.OS }

func (osDisk) SyncDirectory(path string) error {
	if runtime.GOOS == "windows" { // which cannot
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// partialFile serves a whole directory, so a crash leaves at most one stray file, which the next write reuses.
const partialFile = ".lockstep-partial"

// Write replaces a file with what fill writes, wholly or not at all, whenever the process or the machine stops.
func (f folder) Write(name string, fill func(io.Writer) error) error {
	if err := f.checkOwner(name); err != nil {
		return err
	}
	path := f.File(name)
	dir := filepath.Dir(path)
	err := atomicfile.Write(f.disk, path, filepath.Join(dir, partialFile), fill)
	if err == nil {
		err = f.disk.SyncDirectory(dir)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// rename returns once the new name would survive a crash.
func (f folder) rename(from, to string) error {
	if err := f.disk.Rename(from, to); err != nil {
		return err
	}
	return f.disk.SyncDirectory(filepath.Dir(to))
}

// WriteBytes is Write for contents in memory.
func (f folder) WriteBytes(name string, contents []byte) error {
	if name == Model {
		if err := f.claimModel(contents); err != nil {
			return err
		}
	}
	return f.Write(name, atomicfile.Bytes(contents))
}

// WriteJSON is Write for a value, indented.
func (d *Dir) WriteJSON(name string, value any) error {
	return d.Write(name, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
}

// AppendLines opens a file of lines for appending, without any half line that a failed write left.
func (d *Dir) AppendLines(name string) (*os.File, error) {
	if err := d.checkOwner(name); err != nil {
		return nil, err
	}
	if text, err := os.ReadFile(d.File(name)); err == nil {
		if err := os.Truncate(d.File(name), int64(bytes.LastIndexByte(text, '\n')+1)); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(d.File(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}
