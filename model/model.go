package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/overlap"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/store/safetensors"
	"github.com/lockstep-train/lockstep/nn"
)

// A Model is some networks, whose logits add up, and the preprocessing that feeds them.
// It is safe for concurrent use.
type Model struct {
	// These are for Lockstep's own commands, and must not change once the model has predicted.
	Networks []nn.Trained
	Encoding *features.Encoding
	Trained  []*overlap.Filter // of its training rows, and those of the models that it continued from; nil stands for unknown ones

	predictor predictor
}

// Parameters counts those of all the networks.
func (m *Model) Parameters() (count int) {
	for _, n := range m.Networks {
		count += n.Parameters()
	}
	return count
}

// docs/formats.md describes the file.
var format = safetensors.Format{Name: "lockstep-model", Version: 3}

// ErrNotFinite reports weights that no model may have.
var ErrNotFinite = errors.New("some of its weights are not finite")

func finite(weights []float32) bool {
	return !slices.ContainsFunc(weights, func(w float32) bool { return !(math.Abs(float64(w)) <= math.MaxFloat32) })
}

// Encode returns the model's file, which holds no time, path or host name.
func (m *Model) Encode() ([]byte, error) {
	f := safetensors.New(map[string]string{})
	var architectures []nn.Architecture
	for i, n := range m.Networks {
		if !finite(n.Weights) {
			return nil, ErrNotFinite
		}
		f.Put(safetensors.Member(i), n.Network, n.Weights)
		architectures = append(architectures, n.Architecture)
	}
	for key, value := range map[string]any{"architecture": architectures, "preprocessing": m.Encoding, "training_rows": m.Trained} {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		f.Metadata[key] = string(text)
	}
	return f.Encode(format), nil
}

// Decode is [Load] for a file's bytes, such as those of go:embed.
func Decode(file []byte) (*Model, error) {
	f, err := safetensors.Decode(file, format)
	if err != nil {
		return nil, err
	}
	if f.Version == 1 { // it has one network
		f.Metadata["architecture"] = "[" + f.Metadata["architecture"] + "]"
	}
	m := &Model{Encoding: new(features.Encoding)}
	var architectures []nn.Architecture
	if errors.Join(json.Unmarshal([]byte(f.Metadata["architecture"]), &architectures), json.Unmarshal([]byte(f.Metadata["preprocessing"]), m.Encoding)) != nil || len(architectures) == 0 {
		return nil, errors.New("its metadata is damaged")
	}
	if f.Version < 3 {
		m.Trained, m.Encoding.Conventions.DurationCounts = []*overlap.Filter{nil}, true
	} else if json.Unmarshal([]byte(f.Metadata["training_rows"]), &m.Trained) != nil {
		return nil, errors.New("its metadata is damaged")
	}
	inputs, layout := m.Encoding.Shape()
	for i, a := range architectures {
		var n nn.Trained
		if n.Network, err = nn.NewNetwork(a); err != nil {
			return nil, err
		}
		if n.Weights, err = f.Get(safetensors.Member(i), n.Network); err != nil {
			return nil, err
		}
		m.Networks = append(m.Networks, n)
		if !finite(n.Weights) {
			return nil, ErrNotFinite
		}
		if inputs+a.Embedding.Units() != n.Inputs() || !layout.Fits(n.Network) || a.Embedding.Values != m.Encoding.EmbeddedValues() ||
			n.Outputs() != m.Encoding.Target.Width(a.Output) || !n.Resembles(m.Networks[0].Network) {
			return nil, errors.New("its networks do not fit its preprocessing")
		}
	}
	if err := m.Encoding.Check(); err != nil {
		return nil, err
	}
	return m, nil
}

// Load reads and checks a model's file: model.safetensors in a run's directory.
func Load(path string) (*Model, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the model: %w; give the model.safetensors of a run", inputerr.File(err))
	}
	m, err := Decode(file)
	if err != nil {
		return nil, inputerr.Errorf("%s cannot be used as a model: %w", path, err)
	}
	return m, nil
}
