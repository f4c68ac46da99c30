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

type osDisk struct{}

func (osDisk) Create(path string) (file, error) { return os.Create(path) }
func (osDisk) Rename(from, to string) error     { return os.Rename(from, to) }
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

// Write replaces a file with what fill writes, wholly or not at all, whenever the process or the machine stops.
func (d *Dir) Write(name string, fill func(io.Writer) error) error {
	// One name serves a directory, so a crash leaves at most one stray file, which the next write reuses.
	path := d.File(name)
	partial := filepath.Join(filepath.Dir(path), ".partial")
	f, err := d.disk.Create(partial)
	if err == nil {
		if err = fill(f); err == nil {
			err = f.Sync()
		}
		err = errors.Join(err, f.Close())
	}
	if err == nil {
		err = d.disk.Rename(partial, path)
	}
	if err == nil {
		err = d.disk.SyncDirectory(filepath.Dir(path))
	}
	if err != nil {
		_ = d.disk.Remove(partial) // to give a full disk its space back
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// WriteBytes is Write for contents at hand.
func (d *Dir) WriteBytes(name string, contents []byte) error {
	return d.Write(name, func(w io.Writer) error {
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
	if text, err := os.ReadFile(d.File(name)); err == nil {
		if err := os.Truncate(d.File(name), int64(bytes.LastIndexByte(text, '\n')+1)); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(d.File(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}
