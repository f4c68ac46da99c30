// Package model is a trained model: its file, and prediction from raw columns.
package model

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/tensorfile"
	"github.com/lockstep-train/lockstep/nn"
)

// A Model is a network, its weights, and the preprocessing that feeds it.
type Model struct {
	Network  *nn.Network
	Weights  []float32
	Encoding *features.Encoding
}

// docs/formats.md describes the file.
var format = tensorfile.Format{Name: "lockstep-model", Version: 1}

// ErrNotFinite reports weights that no model may have.
var ErrNotFinite = errors.New("some of its weights are not finite")

func finite(weights []float32) bool {
	return !slices.ContainsFunc(weights, func(w float32) bool { return !(math.Abs(float64(w)) <= math.MaxFloat32) })
}

// Encode returns the model's file, which holds no time, path or host name.
func (m *Model) Encode() ([]byte, error) {
	if !finite(m.Weights) {
		return nil, ErrNotFinite
	}
	architecture, err := json.Marshal(m.Network.Architecture)
	if err != nil {
		return nil, err
	}
	preprocessing, err := json.Marshal(m.Encoding)
	if err != nil {
		return nil, err
	}
	f := tensorfile.New(map[string]string{"architecture": string(architecture), "preprocessing": string(preprocessing)})
	f.Put("", m.Network, m.Weights)
	return f.Encode(format), nil
}

// Decode checks and undoes Encode.
func Decode(file []byte) (*Model, error) {
	f, err := tensorfile.Decode(file, format)
	if err != nil {
		return nil, err
	}
	m := &Model{Encoding: new(features.Encoding)}
	var architecture nn.Architecture
	if err := errors.Join(json.Unmarshal([]byte(f.Metadata["architecture"]), &architecture), json.Unmarshal([]byte(f.Metadata["preprocessing"]), m.Encoding)); err != nil {
		return nil, errors.New("its metadata is damaged")
	}
	if m.Network, err = nn.NewNetwork(architecture); err != nil {
		return nil, err
	}
	if m.Weights, err = f.Get("", m.Network); err != nil {
		return nil, err
	}
	if !finite(m.Weights) {
		return nil, ErrNotFinite
	}
	classes := len(m.Encoding.Target.Classes)
	if inputs, _ := m.Encoding.Shape(); inputs != m.Network.Inputs() || m.Network.Outputs() != Outputs(classes, m.Network.Output) {
		return nil, errors.New("its network does not fit its preprocessing")
	}
	return m, m.Encoding.Check()
}

// Outputs returns the width of the last layer for a number of classes, which is 0 in regression.
// One sigmoid serves two classes, and gives the second one's probability.
func Outputs(classes int, output nn.Activation) int {
	if classes == 0 || classes == 2 && output == nn.Sigmoid {
		return 1
	}
	return classes
}

// Load reads a model's file.
func Load(path string) (*Model, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Inputf("reading the model: %w", err)
	}
	m, err := Decode(file)
	if err != nil {
		return nil, fault.Inputf("%s cannot be used as a model: %w", path, err)
	}
	return m, nil
}
