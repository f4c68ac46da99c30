package table

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// localRoots returns the path itself if there is such a file or directory, and otherwise what it matches as a pattern.
func localRoots(path string) ([]string, error) {
	switch _, err := os.Stat(path); {
	case err == nil:
		return []string{path}, nil
	case !strings.ContainsAny(path, "*?["):
		return nil, storageError(path, err)
	}
	return glob(path)
}

// expandLocal lists the files under some roots, which a path stands for. partition is the
// key of a directory among them that is named as key=value, if there is one.
func expandLocal(path string, roots []string) (inputs []input, partition string, err error) {
	var visit func(path string, inside bool) error
	visit = func(path string, inside bool) error {
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() {
			if err == nil && (info.Size() > 0 || !inside) { // Spark leaves an empty file for an empty part
				inputs = append(inputs, input{path: path, size: info.Size()})
			}
			return err
		}
		if name, _, found := strings.Cut(filepath.Base(path), "="); found && inside {
			partition = name
		}
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if err == nil && !hidden(entry.Name()) {
				err = visit(filepath.Join(path, entry.Name()), true)
			}
		}
		return err
	}
	for _, root := range roots {
		if err := visit(root, root != path); err != nil {
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				root = pathErr.Path
			}
			return nil, "", storageError(root, err)
		}
	}
	if len(inputs) == 0 {
		return nil, "", inputerr.Errorf("found no files to read at %s; give a CSV or Parquet file, a directory of them, or a pattern", path)
	}
	return inputs, partition, nil
}

// glob is filepath.Glob, except that a wildcard skips hidden names, and that a passing failure
// to list a directory is an error: the table would otherwise lose those rows without a word.
func glob(pattern string) (matches []string, err error) {
	directory, wanted := filepath.Split(filepath.Clean(pattern))
	parents := []string{directory}
	if strings.ContainsAny(filepath.ToSlash(directory), `*?[\`) {
		if parents, err = glob(directory); err != nil {
			return nil, err
		}
	}
	for _, parent := range parents {
		names, err := localStorage{}.list(cmp.Or(parent, "."))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if ok, err := filepath.Match(wanted, name); err != nil {
				return nil, inputerr.Errorf("%s is no file, and as a pattern has a %w", pattern, err)
			} else if ok && (!hidden(name) || hidden(wanted)) {
				matches = append(matches, filepath.Join(parent, name))
			}
		}
	}
	return matches, nil
}

// WouldRead reports whether a directory or a pattern takes in a file, which need not exist yet.
func WouldRead(path, file string) bool {
	file, err := filepath.Abs(file)
	for ; err == nil && !matchesPattern(filepath.Clean(path), file); file = filepath.Dir(file) {
		if hidden(filepath.Base(file)) || file == filepath.Dir(file) {
			return false
		}
	}
	return err == nil && path != ""
}

// matchesPattern compares by name only the parts of a pattern that do not exist, so that links and other spellings match too.
func matchesPattern(pattern, file string) bool {
	if info, err := os.Stat(pattern); err == nil {
		other, err := os.Stat(file)
		return err == nil && os.SameFile(info, other)
	}
	wanted, name := filepath.Base(pattern), filepath.Base(file)
	ok, _ := filepath.Match(wanted, name) // reading reports a bad pattern
	return ok && (!hidden(name) || hidden(wanted)) && pattern != filepath.Dir(pattern) && matchesPattern(filepath.Dir(pattern), filepath.Dir(file))
}

type localStorage struct{}

func (localStorage) locate(path string) string {
	if full, err := filepath.Abs(path); err == nil { // else the current directory is gone, and has nothing above it
		path = full
	}
	return filepath.ToSlash(path)
}

// list returns the names in a directory, in order, or none if the path is no directory that may be read.
func (localStorage) list(directory string) (names []string, err error) {
	entries, err := os.ReadDir(directory)
	if err != nil && !inputerr.Is(inputerr.File(err)) {
		return nil, storageError(directory, err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

func (localStorage) read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, storageError(path, err)
	}
	return data, nil
}
