package inputerr

import (
	"errors"
	"io/fs"
	"syscall"
)

// File marks an error from the file system as an input error if the user must change a path or its permissions.
// Any other, such as a full disk or a failed read, may pass on a retry, and is returned as it is. So is nil.
func File(err error) error {
	for _, lasting := range []error{fs.ErrNotExist, fs.ErrPermission, syscall.EISDIR, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.EROFS, syscall.ELOOP} {
		if errors.Is(err, lasting) {
			return inputError{err}
		}
	}
	return err
}
