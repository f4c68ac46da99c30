package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/model"
)

var errNoModel = inputerr.Errorf("--model is needed: give the model.safetensors of a run")

func modelFlag(f *pflag.FlagSet, path *string) {
	f.StringVar(path, "model", "", "the `MODEL` file: model.safetensors in a run's directory, or its s3:// address")
}

// modelFlags declares the options of every command that predicts.
func modelFlags(f *pflag.FlagSet, path *string, threshold *float64) {
	modelFlag(f, path)
	f.Func("threshold", "of two classes, predict the positive one when its probability is at least `P` (default: the likelier class)", func(text string) (err error) {
		if *threshold, err = strconv.ParseFloat(text, 64); err != nil || !(*threshold > 0 && *threshold < 1) {
			return errors.New("want a probability above 0 and below 1, such as 0.3")
		}
		return nil
	})
}

// loadModel is model.Load for a path that may be an s3:// address. Package model links no storage client.
func loadModel(path string) (*model.Model, error) {
	if !s3.Is(path) {
		return model.Load(path)
	}
	file, err := s3.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the model: %w", err)
	}
	m, err := model.Decode(file)
	if err != nil {
		return nil, inputerr.Errorf("%s cannot be used as a model: %w", path, err)
	}
	return m, nil
}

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
