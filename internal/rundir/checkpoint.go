package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/lockstep-train/lockstep/internal/course"
	"github.com/lockstep-train/lockstep/internal/tensorfile"
	"github.com/lockstep-train/lockstep/nn"
)

// A Checkpoint is all that a resume needs beyond the data and the options.
type Checkpoint struct {
	*course.State
	Timing
}

// Timing adds up over resumes, for the metrics.
type Timing struct {
	TrainSeconds       float64 `json:"train_seconds"`
	LongestStepSeconds float64 `json:"longest_step_seconds"`
}

// docs/formats.md describes the file.
var checkpointFormat = tensorfile.Format{Name: "lockstep-checkpoint", Version: 2}

type checkpointHeader struct {
	Run        string `json:"run"`
	Arithmetic int    `json:"arithmetic_version"`
	*course.State
	Timing
}

// kept leaves two checkpoints to fall back on.
const kept = 3

// vectors names those of a member's, each of which has the layout of its weights.
func vectors(i int, m *course.Member) map[string]*[]float32 {
	prefix := tensorfile.Member(i)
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
	f := tensorfile.New(map[string]string{"state": string(header)})
	for i, m := range c.Members {
		for prefix, vector := range vectors(i, m) {
			f.Put(prefix, members[i].Network, *vector)
		}
	}
	return f.Write(w, checkpointFormat)
}

// decode returns a checkpoint of the run that began in the state first.
func decode(file []byte, members []nn.Member, run string, first *course.State) (c Checkpoint, err error) {
	f, err := tensorfile.Decode(file, checkpointFormat)
	if err != nil {
		return c, err
	}
	h, state := checkpointHeader{State: new(course.State)}, f.Metadata["state"]
	if err = json.Unmarshal([]byte(state), &h); err == nil && f.Version == 1 { // its one member's state is beside the rest
		err = json.Unmarshal([]byte("["+state+"]"), &h.Members)
	}
	if err != nil || !h.Sound() {
		return c, errors.New("its metadata is damaged")
	}
	if h.Run != run || h.Arithmetic != nn.ArithmeticVersion || !slices.EqualFunc(h.Members, first.Members, func(a, b *course.Member) bool { return len(a.Scales) == len(b.Scales) }) {
		return c, errors.New("it belongs to another run")
	}
	for i, m := range h.Members {
		m.Moments, m.Average = slices.Clone(first.Members[i].Moments), first.Members[i].Average // these only say which there are
		for prefix, vector := range vectors(i, m) {
			if *vector, err = f.Get(prefix, members[i].Network); err != nil {
				return c, err
			}
		}
	}
	return Checkpoint{h.State, h.Timing}, nil
}

// checkpointNames lists the checkpoints, oldest first.
func (d *Dir) checkpointNames() []string {
	names, _ := fs.Glob(os.DirFS(d.Path), path.Join(checkpoints, "step-*.safetensors")) // the pattern is sound
	return names
}

// Save writes a checkpoint, and only then removes the oldest.
func (d *Dir) Save(members []nn.Member, c Checkpoint) error {
	name := path.Join(checkpoints, fmt.Sprintf("step-%012d.safetensors", c.Step()))
	if err := d.Write(name, func(w io.Writer) error { return c.write(w, members, d.identity.ID()) }); err != nil {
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
func (d *Dir) Latest(members []nn.Member, first *course.State, skipped func(path string, why error)) (Checkpoint, error) {
	if d.stale {
		return Checkpoint{State: first}, nil
	}
	for _, name := range slices.Backward(d.checkpointNames()) {
		var c Checkpoint
		file, err := os.ReadFile(d.File(name))
		if err == nil {
			c, err = decode(file, members, d.identity.ID(), first)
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
