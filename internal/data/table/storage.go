package table

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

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

type localStorage struct{}

func (localStorage) locate(path string) string {
	if full, err := filepath.Abs(path); err == nil { // else the current directory is gone, and has nothing above it
		path = full
	}
	return filepath.ToSlash(path)
}

func (localStorage) list(directory string) ([]string, error) { return listLocal(directory) }

func (localStorage) read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, storageError(path, err)
	}
	return data, nil
}

// remoteStorage is a Remote that has listed an address, and asks again only for what lies outside it.
type remoteStorage struct {
	Remote
	address     string
	sizes       map[string]int64
	directories map[string][]string
}

func listRemote(remote Remote, address string) (s *remoteStorage, err error) {
	s = &remoteStorage{Remote: remote, directories: map[string][]string{}}
	s.address = s.locate(address)
	s.sizes, err = remote.List(address)
	s.index(s.sizes)
	return s, err
}

func (s *remoteStorage) index(sizes map[string]int64) {
	for _, path := range slices.Sorted(maps.Keys(sizes)) {
		if directory, ok := parentOf(path); ok && sizes[path] > 0 {
			s.directories[directory] = append(s.directories[directory], path[len(directory)+1:])
		}
	}
}

// List gives the listing that was made.
func (s *remoteStorage) List(string) (map[string]int64, error) { return s.sizes, nil }

func (s *remoteStorage) locate(address string) string { return strings.TrimSuffix(address, "/") }

func (s *remoteStorage) list(directory string) ([]string, error) {
	if _, known := s.directories[directory]; !known && !under(directory, s.address) {
		sizes, err := s.Remote.List(directory + "/")
		if err != nil && !inputerr.Is(err) { // keys may be good for one prefix only
			return nil, err
		}
		s.index(sizes)
	}
	return s.directories[directory], nil
}

func (s *remoteStorage) read(address string) ([]byte, error) {
	object, err := s.Open(address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = object.Close() }() // it was only read
	return io.ReadAll(object)
}
