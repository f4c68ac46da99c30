package table

import (
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// lakeFinder finds the tables of Delta Lake, Iceberg and Hudi that files belong to. These keep
// deleted and replaced rows in their directories, so a listing is not the table.
type lakeFinder struct {
	storage
	byDirectory map[string]*deltaTable // nil for one in no table
}

// currentInputs keeps the inputs that are in no such table. Of a Delta Lake table it gives the
// files of the latest version: all if the table lies under one of the roots, or else those among the inputs.
func currentInputs(path string, roots []string, inputs []input, s storage) (current []input, err error) {
	l := lakeFinder{s, map[string]*deltaTable{}}
	listed := map[string]bool{}
	for _, in := range inputs {
		listed[s.locate(in.path)] = true
	}
	seen := map[*deltaTable]bool{}
	var table *deltaTable
	for _, in := range inputs {
		if table, err = l.above(s.locate(in.path)); err != nil {
			return nil, err
		} else if table == nil {
			current = append(current, in)
		} else if !seen[table] {
			seen[table] = true
			whole := slices.ContainsFunc(roots, func(root string) bool { return under(table.root, s.locate(root)) })
			for _, live := range table.inputs {
				if whole || listed[live.path] {
					current = append(current, live)
				}
			}
		}
	}
	if len(current) == 0 {
		return nil, inputerr.Errorf("%s has no file of the latest version of the Delta Lake table %s", path, table.root)
	}
	return current, nil
}

// above returns the nearest table whose directory holds a path, or nil.
func (l lakeFinder) above(path string) (table *deltaTable, err error) {
	directory, ok := parentOf(path)
	if known, seen := l.byDirectory[directory]; seen || !ok {
		return known, nil
	}
	if table, err = l.at(directory); table == nil && err == nil {
		table, err = l.above(directory)
	}
	l.byDirectory[directory] = table
	return table, err
}

// at tries Delta Lake first, since such a table may publish Iceberg's or Hudi's metadata too.
func (l lakeFinder) at(directory string) (*deltaTable, error) {
	if log, err := l.list(directory + "/" + deltaLog); err != nil {
		return nil, err
	} else if len(log) > 0 {
		return readDelta(l.storage, directory, log)
	}
	for _, other := range []struct{ name, directory, mark string }{
		{"Iceberg", "metadata", ".metadata.json"},
		{"Hudi", ".hoodie", "hoodie.properties"},
	} {
		names, err := l.list(directory + "/" + other.directory)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), other.mark) }) {
			return nil, inputerr.Errorf("%s is an Apache %s table, which is not supported: its files may hold rows that were deleted or replaced; %s",
				directory, other.name, exportAdvice)
		}
	}
	return nil, nil
}

const exportAdvice = "export the table to Parquet or CSV files in another directory"

// storage is where the files of a path lie, for finding what lies around them.
type storage interface {
	// locate gives a path in full, with slashes, as the other methods take it.
	locate(path string) string
	// list returns the names in a directory, in order, or none if there is no such directory.
	list(directory string) ([]string, error)
	read(path string) ([]byte, error)
}

// parentOf returns the directory above a located path. There is none above a root or a bucket.
func parentOf(path string) (parent string, ok bool) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], i > 0 && path[i-1] != '/'
}

// under reports whether a located path is a directory or lies in it.
func under(path, directory string) bool { return strings.HasPrefix(path+"/", directory+"/") }
