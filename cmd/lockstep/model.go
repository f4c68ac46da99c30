package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/model"
)

var errNoModel = inputerr.Errorf("--model is needed: give the model.safetensors of a run")

func modelFlag(f *pflag.FlagSet, path *string) {
	f.StringVar(path, "model", "", "the `MODEL` file: model.safetensors in a run's directory, or its s3:// address")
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
