package spool

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// TempFile opens a temporary file that no crash leaves behind. Windows cannot remove an open file, but does so itself when it is closed.
func TempFile() (*os.File, error) {
	return os.OpenFile(filepath.Join(os.TempDir(), prefix+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
