package model

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/internal/store/safetensors"
	"github.com/lockstep-train/lockstep/nn"
)

// The files in testdata were written by the release of their version, from the
// synthetic sample. They never change: every later release must open them.
func stored(t testing.TB, version int) []byte {
	t.Helper()
	file, err := os.ReadFile(fmt.Sprintf("testdata/version-%d.safetensors", version))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// predict runs a model on one row, of these numbers and of each category's given value.
func predict(m *Model, numbers []float64, values []string) ([]float64, error) {
	var columns []*table.Column
	for i := range m.Encoding.Wants() {
		columns = append(columns, &table.Column{Numbers: []float64{numbers[i%len(numbers)]}, Codes: []int32{0}, Values: []string{values[i%len(values)]}})
	}
	return predictTable(m, &table.Table{Rows: 1, Columns: columns})
}

func predictTable(m *Model, t *table.Table) (predictions []float64, err error) {
	line := infer.Pipeline{Pool: infer.NewPool(nil, m.Networks, m.Encoding), Use: func(p *infer.Part) error {
		predictions = append(predictions, p.Predictions...)
		return nil
	}}
	err = line.Run(line.Pool.Batch(t))
	return predictions, err
}

func TestEveryVersionOpensAndPredictsAsItDid(t *testing.T) {
	for version, want := range map[int]float64{1: 0.380024, 2: 0.32189006, 3: 0.24744914} {
		m, err := Decode(stored(t, version))
		if err != nil {
			t.Fatal(err)
		}
		p, err := predict(m, []float64{30, 43.99, 3, 3}, []string{"yearly", "east"})
		if err != nil || math.Abs(p[1]-want) > 1e-7 {
			t.Errorf("version %d: got %v (%v), want %g for yes", version, p, err, want)
		}
		file, _ := m.Encode()
		if again, err := Decode(file); !reflect.DeepEqual(again, m) || version == format.Version && !bytes.Equal(file, stored(t, version)) {
			t.Errorf("version %d: encoding it again changes it (%v)", version, err)
		}
	}
}

func TestEveryCutAndEveryFlippedByteIsRefused(t *testing.T) {
	file := stored(t, format.Version)
	for i := range file {
		_, cut := Decode(file[:i])
		file[i] ^= 1
		_, flipped := Decode(file)
		file[i] ^= 1
		if cut == nil || flipped == nil {
			t.Fatalf("byte %d: cutting gave %v, and flipping %v", i, cut, flipped)
		}
	}
}

func TestNewerVersionIsNamed(t *testing.T) {
	_, err := Decode(safetensors.New(nil).Encode(safetensors.Format{Name: format.Name, Version: 99}))
	if !errors.Is(err, safetensors.ErrVersion) || !strings.Contains(err.Error(), "99") {
		t.Errorf("got %v", err)
	}
}

func TestWeightsThatAreNotFiniteMakeNoFile(t *testing.T) {
	m, _ := Decode(stored(t, format.Version))
	m.Networks[0].Weights[3] = float32(math.Inf(1))
	if file, err := m.Encode(); file != nil || !errors.Is(err, ErrNotFinite) {
		t.Errorf("got %d bytes and %v", len(file), err)
	}
}

func TestOutputsBecomeProbabilitiesOrTargetValues(t *testing.T) {
	for _, c := range []struct {
		output nn.Activation
		target features.Target
		biases []float32
		want   []float64
	}{
		{nn.Linear, features.Target{Center: 100, Scale: 10}, []float32{-2}, []float64{80}},
		{nn.Linear, features.Target{Center: 100, Scale: 10, NonNegative: true}, []float32{-20}, []float64{0}},
		{nn.Sigmoid, features.Target{Classes: []string{"a", "b"}}, []float32{float32(math.Log(3))}, []float64{0.25, 0.75}},
		{nn.Sigmoid, features.Target{Classes: []string{"a", "b", "c"}}, []float32{0, 0, 30}, []float64{0.25, 0.25, 0.5}},
	} {
		net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{1, len(c.biases)}, Hidden: nn.ReLU, Output: c.output})
		m := &Model{Networks: []nn.Trained{{Network: net, Weights: make([]float32, net.Size())}}, Encoding: &features.Encoding{Numbers: []features.Number{{Scale: 1}}, Target: c.target}}
		copy(net.Layers[0].Bias.Row(m.Networks[0].Weights, 0), c.biases)
		got, err := predict(m, []float64{1}, []string{""})
		for i, want := range c.want {
			if err != nil || math.Abs(got[i]-want) > 1e-6 {
				t.Fatalf("got %v (%v), want %v", got, err, c.want)
			}
		}
	}
}

// The checksum would stop nearly every input, so each is also tried with its checksum put right.
func FuzzDecode(f *testing.F) {
	f.Add(stored(f, 1))
	f.Add(stored(f, 2))
	f.Fuzz(func(t *testing.T, file []byte) {
		_, _ = Decode(file)
		m, err := Decode(safetensors.Seal(bytes.Clone(file)))
		if err != nil {
			return
		}
		if p, err := predict(m, []float64{1, math.NaN()}, []string{"yearly", "?"}); err == nil && len(p) != max(len(m.Encoding.Target.Classes), 1) {
			t.Errorf("%d predictions for the classes %q", len(p), m.Encoding.Target.Classes)
		}
		_ = m.Summary()
	})
}
