package table

import (
	"errors"
	"syscall"
	"testing"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

func TestTooManyOpenFilesIsNoInputError(t *testing.T) {
	inDirectory(t, map[string]string{"d/1.csv": "x\n1\n"})
	must(readPath("d", Options{})) // the runtime opens what it needs while it can
	var limit syscall.Rlimit
	must(0, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	defer func() { must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	for _, path := range []string{"d", "d/1.csv", "*/*.csv"} {
		if _, err := readPath(path, Options{}); inputerr.Is(err) || !errors.Is(err, syscall.EMFILE) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
