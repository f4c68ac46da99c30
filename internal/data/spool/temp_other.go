//go:build !windows

package spool

import "os"

// TempVariable is the environment variable that chooses where temporary files go.
const TempVariable = "TMPDIR"

// CreateTemp returns a file that is gone once it is closed, or the process ends in any way.
func CreateTemp() (*os.File, error) {
	f, err := os.CreateTemp("", "lockstep-spool")
	if err == nil {
		_ = os.Remove(f.Name()) // it serves as well if it keeps its name
	}
	return f, err
}
