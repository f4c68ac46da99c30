package rundir

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/store/atomicfile"
	"github.com/lockstep-train/lockstep/internal/store/safetensors"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// These are the network and the run of the checkpoints in testdata, which never change.
var network, _ = nn.NewNetwork(nn.Architecture{Widths: []int{12, 4, 2}, Hidden: nn.ReLU, Output: nn.Softmax})

var members = []nn.Member{{Network: network}, {Network: network}}

const storedRun = "15e19a88b725b3d845871a28b9b33934bbc50861af7854158559591ac8ad9753"

func identity(rate string) Identity {
	return Identity{"data", map[string]string{"target": "y", "lr": rate}, nn.ArithmeticVersion}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t *testing.T) *Dir {
	t.Helper()
	d, err := Open(t.TempDir(), identity("1"), false)
	check(t, err)
	t.Cleanup(d.Close)
	check(t, d.Begin())
	return d
}

var inputs = &Inputs{Encoding: &features.Encoding{Target: features.Target{Name: "y", Scale: 1}}, InferredTask: "regress", Split: []byte{0b11_01_10_01}}

func at(step int) Checkpoint {
	draw := func(seed int) []float32 {
		return network.Initialize(nn.Init{Weights: nn.Normal, Biases: nn.Normal, Scale: 1}, uint64(seed))
	}
	state := func(seed int) *nn.State {
		return &nn.State{Step: step, Weights: draw(seed), Moments: [][]float32{draw(-seed), draw(99)}, Scales: nn.Scales{1, 2, -3, 4, 5}}
	}
	plain, searched := &fit.Snapshot{State: state(step)}, &fit.Snapshot{State: state(step + 50), Best: draw(98)}
	searched.Average, searched.EarlyStopping = draw(97), fit.EarlyStopping{BestStep: 3, BestLoss: 0.1, GainStep: 2, GainLoss: 0.3, Validated: 4, Stopped: true}
	return Checkpoint{&ensemble.State{Members: []*fit.Snapshot{plain, searched}, Weights: &ensemble.Weights{Members: []float64{0.7, 0}}, Loss: 0.2}, Timing{1.5, 0.25, map[int]int{2: step}}, step, inputs}
}

func latest(t *testing.T, d *Dir) (c Checkpoint, skipped []string) {
	t.Helper()
	c, err := d.Latest(members, at(0), func(path string, _ error) { skipped = append(skipped, path) })
	check(t, err)
	c.Step = c.Members[0].Step
	return c, skipped
}

func TestTheLastFewAreKeptAndADamagedOneIsPassedOver(t *testing.T) {
	d := begin(t)
	for step := 8; step <= 12; step++ {
		check(t, d.Save(members, at(step)))
	}
	names := d.checkpointNames()
	if c, _ := latest(t, d); len(names) != kept || !reflect.DeepEqual(c, at(12)) {
		t.Fatalf("kept %v, and the latest is at step %d or differs", names, c.Step)
	}
	check(t, os.Truncate(d.File(names[2]), 700))
	if c, skipped := latest(t, d); !reflect.DeepEqual(c, at(11)) || len(skipped) != 1 || skipped[0] != d.File(names[2]) {
		t.Errorf("resumed at step %d, passing over %v", c.Step, skipped)
	}
}

// A failingDisk fails one operation. A crashing one does nothing from then on.
type failingDisk struct {
	left     *int
	crashing bool
}

func (d failingDisk) do(operation func() error) error {
	if *d.left--; *d.left == 0 || *d.left < 0 && d.crashing {
		return syscall.ENOSPC
	}
	return operation()
}

func (d failingDisk) Rename(from, to string) error {
	return d.do(func() error { return osDisk{}.Rename(from, to) })
}
func (d failingDisk) Remove(path string) error {
	return d.do(func() error { return osDisk{}.Remove(path) })
}
func (d failingDisk) SyncDirectory(path string) error {
	return d.do(func() error { return osDisk{}.SyncDirectory(path) })
}

func (d failingDisk) Create(path string) (atomicfile.File, error) {
	f := &failingFile{disk: d}
	return f, d.do(func() (err error) {
		f.file, err = osDisk{}.Create(path)
		return err
	})
}

type failingFile struct {
	disk failingDisk
	file atomicfile.File
}

func (f *failingFile) Sync() error { return f.disk.do(f.file.Sync) }
func (f *failingFile) Close() error {
	return errors.Join(f.file.Close(), f.disk.do(func() error { return nil }))
}

// Write fails half way.
func (f *failingFile) Write(p []byte) (int, error) {
	n, _ := f.file.Write(p[:len(p)/2])
	return len(p), f.disk.do(func() (err error) {
		_, err = f.file.Write(p[n:])
		return err
	})
}

func TestFailingTheNthDiskOperationLosesNothingSaved(t *testing.T) {
	for _, crashing := range []bool{false, true} {
		for n := 1; ; n++ {
			d, left, saved := begin(t), n, 0
			d.disk = failingDisk{&left, crashing}
			var err error
			for step := 1; step <= 5 && err == nil; step++ {
				if err = d.Save(members, at(step)); err == nil {
					saved = step
				}
			}
			if err == nil {
				err = d.WriteBytes(Model, []byte("whole"))
			}
			if left > 0 {
				if n < 30 || err != nil {
					t.Errorf("only %d operations, or: %v", n, err)
				}
				break
			}
			if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), d.Path) {
				t.Fatalf("operation %d failed, and the error is %v", n, err)
			}
			if c, skipped := latest(t, d); c.Step < saved || skipped != nil || c.Step > 0 && !reflect.DeepEqual(c, at(c.Step)) {
				t.Fatalf("operation %d: saved step %d, but resumed at %d, passing over %v", n, saved, c.Step, skipped)
			}
			if model, err := os.ReadFile(d.File(Model)); err == nil && string(model) != "whole" {
				t.Fatalf("operation %d left the model as %q", n, model)
			}
		}
	}
}

const metrics = `{"steps": 1}`

func modelFile(name string) []byte {
	return safetensors.New(map[string]string{"name": name}).Encode(safetensors.Format{Name: "lockstep-model", Version: 1})
}

// finish takes a run from its start to its results.
func finish(d *Dir, step int) error {
	for _, do := range []func() error{
		d.Begin, func() error { return d.Save(members, at(step)) },
		func() error { return d.WriteBytes(Model, modelFile(d.Identity.ID())) }, func() error { return d.Finish(json.RawMessage(metrics)) },
	} {
		if err := do(); err != nil {
			return err
		}
	}
	return nil
}

func TestADirectoryServesOneRunAndOneCoordinator(t *testing.T) {
	d := begin(t)
	check(t, errors.Join(finish(d, 1), d.WriteBytes("notes.txt", nil)))
	refused := func(id Identity, input bool, want string) {
		t.Helper()
		if _, err := Open(d.Path, id, false); inputerr.Is(err) != input || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	refused(identity("1"), false, "another coordinator")
	d.Close()
	refused(identity("2"), true, `--lr was "1" and is now "2"`)
	refused(Identity{"other", identity("1").Options, nn.ArithmeticVersion}, true, "the data differs")

	next, err := Open(d.Path, identity("2"), true)
	check(t, err)
	if c, _ := latest(t, next); next.Finished() || c.Step != 0 || !d.Finished() {
		t.Error("--overwrite must ignore the old run, and keep it")
	}
	check(t, finish(next, 2))
	if names := d.checkpointNames(); len(names) != 1 || !strings.Contains(names[0], "02.") || !d.has("notes.txt") || d.has(replacement) || d.has(replacing) {
		t.Errorf("finishing must remove the old run's files and no others, and left %v", names)
	}
	check(t, errors.Join(next.Clear(), os.WriteFile(d.File(Model), modelFile("a copy"), 0o600)))
	next.Close()
	refused(identity("2"), true, "model.safetensors of unknown origin")
}

func TestARunReplacesOnlyTheModelThatItWrote(t *testing.T) {
	own, err := os.ReadFile("../../../model/testdata/version-3.safetensors")
	check(t, err)
	foreign := safetensors.New(nil).Encode(safetensors.Format{Name: "pt"})
	for i, c := range []struct {
		model   []byte
		lacking []string
		want    bool
	}{
		{own, nil, true}, {own, []string{Metrics}, true}, {own[:60], nil, true}, {own[:len(own)-1], nil, true},
		{own, []string{claimsFile}, true}, // as an earlier release left it
		{modelFile("another"), nil, false}, {modelFile("another"), []string{Metrics}, false}, {modelFile("another"), []string{Metrics, claimsFile}, false},
		{foreign, nil, false}, {foreign, []string{claimsFile}, false}, {[]byte("a user's notes"), nil, false},
	} {
		d := begin(t)
		check(t, errors.Join(d.WriteBytes(Model, own), d.Finish(json.RawMessage(metrics)), os.WriteFile(d.File(Model), c.model, 0o600), d.remove(c.lacking...)))
		for _, err := range []error{d.choose(false), d.WriteBytes(Model, modelFile("new")), d.choose(true)} {
			if c.want != (err == nil) {
				t.Errorf("case %d: got %v", i, err)
			}
		}
	}
}

func TestACrashAtAnyPointOfAReplacementLeavesAModel(t *testing.T) {
	for n, left := 1, 0; left <= 0; n++ {
		old := begin(t)
		check(t, finish(old, 1))
		old.Close()
		d, err := Open(old.Path, identity("2"), true)
		check(t, err)
		left, d.disk = n, failingDisk{&left, true}
		_ = finish(d, 2) // it is meant to fail
		d.Close()
		model, err := os.ReadFile(old.File(Model))
		check(t, err)
		isNew := bytes.Equal(model, modelFile(identity("2").ID()))
		if old.has(Metrics) && old.holds(identity("2")) != isNew || !isNew && !bytes.Equal(model, modelFile(identity("1").ID())) {
			t.Fatalf("operation %d left a finished run with the other's model", n)
		}

		d, err = Open(old.Path, identity("2"), true)
		check(t, err)
		check(t, finish(d, 2))
		if c, skipped := latest(t, d); !d.Finished() || c.Step != 2 || skipped != nil || len(d.checkpointNames()) != 1 || d.has(replacement) {
			t.Fatalf("after operation %d, the same command ended with %v", n, d.checkpointNames())
		}
		d.Close()
	}
}

func TestACheckpointOnOtherInputsIsPassedOver(t *testing.T) {
	d, c := begin(t), at(5)
	c.Inputs = &Inputs{Encoding: inputs.Encoding, Split: []byte{0b01_11_10_01}}
	check(t, d.Save(members, c))
	if c, skipped := latest(t, d); c.Step != 0 || len(skipped) != 1 {
		t.Errorf("resumed at step %d", c.Step)
	}
}

func TestHalfALineIsDroppedBeforeAppending(t *testing.T) {
	d := begin(t)
	check(t, d.WriteBytes(Progress, []byte(`{"step":1}`+"\ntw")))
	f, err := d.AppendLines(Progress)
	check(t, err)
	_, err = f.WriteString("three\n")
	check(t, errors.Join(err, f.Close()))
	if text, _ := os.ReadFile(d.File(Progress)); string(text) != `{"step":1}`+"\nthree\n" {
		t.Errorf("got %q", text)
	}
}

func TestDefaultPathStaysInRuns(t *testing.T) {
	id := Identity{Options: map[string]string{"target": "../price €"}}
	if got := id.DefaultPath(); !strings.HasSuffix(got, "___price__-"+id.ID()[:12]) || len(got) != len("runs/___price__-")+12 {
		t.Errorf("got %s", got)
	}
}

// stored returns a checkpoint in testdata, and its run's members and first state.
func stored(t testing.TB, version int) ([]byte, []nn.Member, Checkpoint) {
	t.Helper()
	file, err := os.ReadFile(fmt.Sprintf("testdata/version-%d.safetensors", version))
	check(t, err)
	count := min(version, 2)
	return file, members[:count], Checkpoint{State: &ensemble.State{Members: at(0).Members[:count]}, Inputs: inputs}
}

func TestEveryVersionOpensWhole(t *testing.T) {
	for version := 1; version <= checkpointFormat.Version; version++ {
		file, members, first := stored(t, version)
		c, err := decode(file, members, storedRun, first)
		check(t, err)
		tensors := func(file []byte) []byte {
			return bytes.TrimSuffix(file[8+binary.LittleEndian.Uint64(file):], inputs.Split)
		}
		c.Inputs = cmp.Or(c.Inputs, inputs)
		var written bytes.Buffer
		check(t, c.write(&written, members, storedRun))
		again := written.Bytes()
		if c.Members[0].Step != 48 || c.TrainSeconds == 0 || !bytes.Equal(tensors(again), tensors(file)) || version == checkpointFormat.Version && !bytes.Equal(again, file) {
			t.Errorf("version %d opens at step %d, or does not encode to the same bytes", version, c.Members[0].Step)
		}
		if _, err := decode(file, members, "another", first); err == nil {
			t.Error("another run accepts it")
		}
	}
}

func FuzzDecode(f *testing.F) {
	file, members, first := stored(f, checkpointFormat.Version)
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) {
		c, err := decode(safetensors.Seal(bytes.Clone(file)), members, storedRun, first)
		if err != nil {
			return
		}
		for _, m := range c.Members {
			if m.Step < 0 || len(m.Weights) != network.Size() || len(m.Moments[1]) != network.Size() || len(m.Scales) != network.Quantities() {
				t.Errorf("accepted %+v", m)
			}
		}
	})
}
