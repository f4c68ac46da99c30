package inputerr

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"
)

func TestOnlyLastingFileErrorsAreInputErrors(t *testing.T) {
	for errno, want := range map[syscall.Errno]bool{
		syscall.ENOENT: true, syscall.EACCES: true, syscall.EISDIR: true, syscall.ENOTDIR: true, syscall.ENAMETOOLONG: true, syscall.EROFS: true,
		syscall.EIO: false, syscall.ENOSPC: false, syscall.ESTALE: false, syscall.EMFILE: false,
	} {
		err := fmt.Errorf("--out: %w", &fs.PathError{Op: "open", Path: "run", Err: errno})
		if got := File(err); Is(got) != want || !errors.Is(got, errno) || got.Error() != err.Error() {
			t.Errorf("%v became %v, and Is is %v", err, got, Is(got))
		}
	}
	if err := File(nil); err != nil {
		t.Errorf("nil became %v", err)
	}
}
