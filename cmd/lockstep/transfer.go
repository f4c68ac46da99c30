package main

// These move files through standard input and output, which is all that reaches a container with no shell.

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/store/atomicfile"
)

// putFile replaces a file with what in holds, if that is size bytes. A broken connection
// ends the input as the end of a file does, and half a table would train without complaint.
func putFile(path string, in io.Reader, size int64) error {
	dir, name := filepath.Split(path)
	if info, err := os.Stat(path); name == "" || err == nil && !info.Mode().IsRegular() {
		return inputerr.Errorf("%q is not a file's name: give one such as data/sales.csv", path)
	}
	if err := os.MkdirAll(filepath.Clean(dir), 0o777); err != nil {
		return inputerr.File(err)
	}
	partial := filepath.Join(dir, ".partial-"+rand.Text()) // the dot hides it from a coordinator that reads the directory
	err := atomicfile.Write(atomicfile.OS{}, path, partial, func(w io.Writer) error {
		got, err := io.Copy(w, in)
		if err == nil && got != size {
			return inputerr.Errorf("got %d bytes, and --bytes is %d; send it again, and give kubectl exec its -i", got, size)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, inputerr.File(err))
	}
	return nil
}

// getFile copies a file to out.
func getFile(out io.Writer, path string) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return inputerr.Errorf("there is no file at %s; lockstep files list shows what there is", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return inputerr.File(err)
	}
	_, err = io.Copy(out, f)
	return errors.Join(err, f.Close())
}

// removePath deletes a file or a tree, which must be below the working directory.
func removePath(path string) error {
	if slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") { // runs/first/.. is every run
		return inputerr.Errorf("%q has .. in it: give the plain path of something below the working directory", path)
	}
	root, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // nothing is written through it
	_, err = root.Lstat(path)
	if _, system := errors.AsType[syscall.Errno](err); system && !inputerr.Is(inputerr.File(err)) {
		return err
	} else if err != nil || filepath.Clean(path) == "." {
		return inputerr.Errorf("there is no %q below the working directory; lockstep files list shows what there is", path)
	}
	return root.RemoveAll(path)
}

// listFiles writes the size and path of each file.
func listFiles(out io.Writer, root fs.FS) error {
	return fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				_, err = fmt.Fprintf(out, "%12d  %s\n", info.Size(), path)
			}
		}
		// A run removes old checkpoints as it goes, and a volume's lost+found belongs to root.
		if errors.Is(err, fs.ErrNotExist) || path == "lost+found" {
			return nil
		}
		return err
	})
}
