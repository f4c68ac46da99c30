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

	"github.com/rogpeppe/go-internal/robustio"
)

// A disk is the operations that change files, which a test can fail one by one.
type disk interface {
	Create(path string) (file, error)
	Rename(from, to string) error
	Remove(path string) error
	SyncDirectory(path string) error
}

type file interface {
	io.WriteCloser
	Sync() error
}

// On Windows, osDisk.Rename waits for a program that has the old file open for a moment, such as a server or a virus scanner.
type osDisk struct{}

func (osDisk) Create(path string) (file, error) { return os.Create(path) }
func (osDisk) Rename(from, to string) error     { return robustio.Rename(from, to) }
func (osDisk) Remove(path string) error         { return os.Remove(path) }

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
	partial := filepath.Join(filepath.Dir(path), partialFile)
	file, err := f.disk.Create(partial)
	if err == nil {
		if err = fill(file); err == nil {
			err = file.Sync()
		}
		err = errors.Join(err, file.Close())
	}
	if err == nil {
		err = f.rename(partial, path)
	}
	if err != nil {
		_ = f.disk.Remove(partial) // to give a full disk its space back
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
	return f.Write(name, func(w io.Writer) error {
		_, err := w.Write(contents)
		return err
	})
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
