package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep-train/lockstep/internal/store/safetensors"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// A Checkpoint is all that a resume needs beyond the data and the options.
type Checkpoint struct {
	*ensemble.State
	Timing
	Step   int     // by which its file is named; 0 in one that was read
	Inputs *Inputs // nil in one that was read from a file of version 1 or 2
}

// Timing adds up over resumes, for the metrics.
type Timing struct {
	TrainSeconds       float64 `json:"train_seconds"`
	LongestStepSeconds float64 `json:"longest_step_seconds"`

	// StepsByWorkers counts the steps of all networks, by the number of workers whose gradients were averaged.
	StepsByWorkers map[int]int `json:"steps_by_workers,omitempty"`
}

// docs/formats.md describes the file.
var checkpointFormat = safetensors.Format{Name: "lockstep-checkpoint", Version: 3}

type checkpointHeader struct {
	Run        string `json:"run"`
	Arithmetic int    `json:"arithmetic_version"`
	*ensemble.State
	Timing
}

const splitTensor = "split"

// vectors names those of a member's, each of which has the layout of its weights.
func vectors(i int, m *fit.Snapshot) map[string]*[]float32 {
	prefix := safetensors.Member(i)
	named := map[string]*[]float32{prefix: &m.Weights}
	for j := range m.Moments {
		named[fmt.Sprintf("%smoments.%d.", prefix, j)] = &m.Moments[j]
	}
	if len(m.Average) > 0 {
		named[prefix+"average."] = &m.Average
	}
	if m.BestStep > 0 {
		named[prefix+"best."] = &m.Best
	}
	return named
}

func (c Checkpoint) write(w io.Writer, members []nn.Member, run string) error {
	header, _ := json.Marshal(checkpointHeader{run, nn.ArithmeticVersion, c.State, c.Timing}) // all are finite
	inputs, _ := json.Marshal(c.Inputs)
	f := safetensors.New(map[string]string{"state": string(header), "inputs": string(inputs)})
	f.PutBytes(splitTensor, c.Inputs.Split)
	for i, m := range c.Members {
		for prefix, vector := range vectors(i, m) {
			f.Put(prefix, members[i].Network, *vector)
		}
	}
	return f.Write(w, checkpointFormat)
}

var errAnotherRun = errors.New("it belongs to another run")

func decodeHeader(file []byte, run string) (*safetensors.File, checkpointHeader, error) {
	h := checkpointHeader{State: new(ensemble.State)}
	f, err := safetensors.Decode(file, checkpointFormat)
	if err != nil {
		return nil, h, err
	}
	state := f.Metadata["state"]
	if err = json.Unmarshal([]byte(state), &h); err == nil && f.Version == 1 { // its one member's state is beside the rest
		err = json.Unmarshal([]byte("["+state+"]"), &h.Members)
	}
	if err != nil || !h.Valid() {
		return nil, h, errors.New("its metadata is damaged")
	} else if h.Run != run || h.Arithmetic != nn.ArithmeticVersion {
		return nil, h, errAnotherRun
	}
	return f, h, nil
}

func decodeInputs(f *safetensors.File) (*Inputs, error) {
	inputs := &Inputs{Split: bytes.Clone(f.GetBytes(splitTensor))}
	if json.Unmarshal([]byte(f.Metadata["inputs"]), inputs) != nil || inputs.Encoding == nil || inputs.Encoding.Check() != nil {
		return nil, errors.New("its inputs are damaged")
	}
	return inputs, nil
}

// Digest is the same for inputs that give a network the same rows.
func (in *Inputs) Digest() string {
	encoding, _ := json.Marshal(in.Encoding) // all are finite
	return fmt.Sprintf("%016x%016x", xxhash.Sum64(encoding), xxhash.Sum64(in.Split))
}

// decode returns a checkpoint of the run that began at first.
func decode(file []byte, members []nn.Member, run string, first Checkpoint) (c Checkpoint, err error) {
	f, h, err := decodeHeader(file, run)
	if err == nil && f.Version >= inputsVersion {
		c.Inputs, err = decodeInputs(f)
	}
	if err != nil {
		return c, err
	}
	if c.Inputs != nil && c.Inputs.Digest() != first.Inputs.Digest() || !slices.EqualFunc(h.Members, first.Members, func(a, b *fit.Snapshot) bool { return len(a.Scales) == len(b.Scales) }) {
		return c, errAnotherRun
	}
	for i, m := range h.Members {
		m.Moments, m.Average = slices.Clone(first.Members[i].Moments), first.Members[i].Average // these only say which there are
		for prefix, vector := range vectors(i, m) {
			if *vector, err = f.Get(prefix, members[i].Network); err != nil {
				return c, err
			}
		}
	}
	return Checkpoint{State: h.State, Timing: h.Timing, Inputs: c.Inputs}, nil
}
