//go:build !windows

package spool

import (
	"errors"
	"os"
)

// TempFile opens a temporary file that no crash leaves behind, since it has no name.
func TempFile() (*os.File, error) {
	f, err := os.CreateTemp("", prefix)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
