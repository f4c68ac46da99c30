package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/lockstep-train/lockstep/internal/tensorfile"
	"github.com/lockstep-train/lockstep/nn"
)

// A Checkpoint is all that a resume needs beyond the data and the options.
type Checkpoint struct {
	*nn.State
	Timing
}

// Timing adds up over resumes, for the metrics.
type Timing struct {
	TrainSeconds       float64 `json:"train_seconds"`
	LongestStepSeconds float64 `json:"longest_step_seconds"`
}

// docs/formats.md describes the file.
var checkpointFormat = tensorfile.Format{Name: "lockstep-checkpoint", Version: 1}

type checkpointHeader struct {
	Run        string    `json:"run"`
	Arithmetic int       `json:"arithmetic_version"`
	Step       int       `json:"step"`
	Scales     nn.Scales `json:"scales"`
	Timing
}

// kept leaves two checkpoints to fall back on.
const kept = 3

func momentPrefix(i int) string { return fmt.Sprintf("moments.%d.", i) }

func (c Checkpoint) encode(net *nn.Network, run string) []byte {
	header, _ := json.Marshal(checkpointHeader{run, nn.ArithmeticVersion, c.Step, c.Scales, c.Timing}) // all are finite
	f := tensorfile.New(map[string]string{"state": string(header)})
	f.Put("", net, c.Weights)
	for i, moment := range c.Moments {
		f.Put(momentPrefix(i), net, moment)
	}
	return f.Encode(checkpointFormat)
}

// decode returns a checkpoint of the run with this many moments.
func decode(file []byte, net *nn.Network, run string, moments int) (c Checkpoint, err error) {
	f, err := tensorfile.Decode(file, checkpointFormat)
	if err != nil {
		return c, err
	}
	var h checkpointHeader
	if err := json.Unmarshal([]byte(f.Metadata["state"]), &h); err != nil || h.Step < 0 {
		return c, errors.New("its metadata is damaged")
	}
	if h.Run != run || h.Arithmetic != nn.ArithmeticVersion || len(h.Scales) != net.Quantities() {
		return c, errors.New("it belongs to another run")
	}
	c = Checkpoint{&nn.State{Step: h.Step, Scales: h.Scales, Moments: make([][]float32, moments)}, h.Timing}
	c.Weights, err = f.Get("", net)
	for i := 0; i < moments && err == nil; i++ {
		c.Moments[i], err = f.Get(momentPrefix(i), net)
	}
	return c, err
}

// checkpointNames lists the checkpoints, oldest first.
func (d *Dir) checkpointNames() []string {
	names, _ := fs.Glob(os.DirFS(d.Path), path.Join(checkpoints, "step-*.safetensors")) // the pattern is sound
	return names
}

// Save writes a checkpoint, and only then removes the oldest.
func (d *Dir) Save(net *nn.Network, c Checkpoint) error {
	name := path.Join(checkpoints, fmt.Sprintf("step-%012d.safetensors", c.Step))
	if err := d.WriteBytes(name, c.encode(net, d.identity.ID())); err != nil {
		return err
	}
	// Any that are later than this one are damaged, and must not crowd it out.
	earlier := slices.DeleteFunc(d.checkpointNames(), func(other string) bool { return other > name })
	for _, old := range earlier[:max(len(earlier)-kept, 0)] {
		if err := d.disk.Remove(d.File(old)); err != nil {
			return fmt.Errorf("removing %s: %w", d.File(old), err)
		}
	}
	return nil
}

// Latest returns the newest sound checkpoint, or first if there is none, and tells skipped of each that it passes over.
func (d *Dir) Latest(net *nn.Network, first *nn.State, skipped func(path string, why error)) (Checkpoint, error) {
	if d.stale {
		return Checkpoint{State: first}, nil
	}
	for _, name := range slices.Backward(d.checkpointNames()) {
		var c Checkpoint
		file, err := os.ReadFile(d.File(name))
		if err == nil {
			c, err = decode(file, net, d.identity.ID(), len(first.Moments))
		}
		switch {
		case err == nil:
			return c, nil
		case errors.Is(err, tensorfile.ErrVersion): // starting again would write over a newer release's work
			return c, fmt.Errorf("%s: %w", d.File(name), err)
		}
		skipped(d.File(name), err)
	}
	return Checkpoint{State: first}, nil
}
