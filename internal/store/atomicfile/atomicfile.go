// Package atomicfile replaces a file wholly or not at all.
package atomicfile

import (
	"errors"
	"io"
	"os"

	"github.com/rogpeppe/go-internal/robustio"
)

// A Disk is the operations that change files, which a test can fail one by one.
type Disk interface {
	Create(path string) (File, error)
	Rename(from, to string) error
	Remove(path string) error
}

// A File is open for writing.
type File interface {
	io.WriteCloser
	Sync() error
}

// OS is the real disk.
type OS struct{}

// Create is [os.Create].
func (OS) Create(path string) (File, error) { return os.Create(path) }

// Rename waits, on Windows, for a program that has the old file open for a moment, such as a server or a virus scanner.
func (OS) Rename(from, to string) error { return robustio.Rename(from, to) }

// Remove is [os.Remove].
func (OS) Remove(path string) error { return os.Remove(path) }

// Write has fill write the file partial, which must be in path's directory, and then renames it to path.
// After a crash, path has its old contents or the new ones. To be sure of the new ones, sync the directory too.
func Write(disk Disk, path, partial string, fill func(io.Writer) error) error {
	file, err := disk.Create(partial)
	if err == nil {
		if err = fill(file); err == nil {
			err = file.Sync()
		}
		err = errors.Join(err, file.Close())
	}
	if err == nil {
		err = disk.Rename(partial, path)
	}
	if err != nil {
		_ = disk.Remove(partial) // to give a full disk its space back
	}
	return err
}

// Bytes is a fill for contents at hand.
func Bytes(contents []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(contents)
		return err
	}
}
