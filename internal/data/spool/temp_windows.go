package spool

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// TempVariable is the environment variable that chooses where temporary files go.
const TempVariable = "TMP"

// CreateTemp returns a file that is gone once it is closed, or the process ends in any way. Windows cannot remove one that is open.
func CreateTemp() (*os.File, error) {
	path := filepath.Join(os.TempDir(), "lockstep-spool"+rand.Text())
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
