package main

import (
	"io"
	"os"
)

// peekBytes are enough to tell a model or an ONNX export from any other file.
const peekBytes = 16

// peekFile returns the first bytes of a regular file. It leaves anything else unread, since a pipe can be read only once.
func peekFile(path string) ([]byte, error) {
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	return io.ReadAll(io.LimitReader(f, peekBytes))
}
