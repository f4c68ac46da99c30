package rundir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/store/safetensors"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/nn"
)

// kept leaves two checkpoints to fall back on.
const kept = 3

// checkpointName has an underscore for each file of unknown origin that was in the way.
var checkpointName = regexp.MustCompile(`/step-\d{12}_*\.safetensors$`)

// checkpointNames lists the files that are named as checkpoints, oldest first.
func (f folder) checkpointNames() []string {
	names, _ := fs.Glob(os.DirFS(f.path), path.Join(checkpoints, "*")) // the pattern is sound
	return slices.DeleteFunc(names, func(name string) bool { return !checkpointName.MatchString(name) })
}

// ownCheckpoints lists those that say that they are of the folder's run.
func (f folder) ownCheckpoints() []string {
	id, _ := f.readIdentity()
	if id == nil {
		return nil
	}
	return slices.DeleteFunc(f.checkpointNames(), func(name string) bool {
		metadata, _ := safetensors.ReadMetadata(f.File(name))
		return metadata["format"] != checkpointFormat.Name || !strings.Contains(metadata["state"], `"run":"`+id.ID()+`"`)
	})
}

// freeName returns a name at which a checkpoint replaces no file but one of its own run's. Other names stay as they are.
func (f folder) freeName(name string) string {
	for checkpointName.MatchString(name) && f.has(name) && !slices.Contains(f.ownCheckpoints(), name) {
		name = strings.Replace(name, ".", "_.", 1)
	}
	return name
}

// Save writes a checkpoint, and only then removes the oldest.
func (d *Dir) Save(members []nn.Member, c Checkpoint) error {
	name := d.freeName(path.Join(checkpoints, fmt.Sprintf("step-%012d.safetensors", c.Step)))
	if err := d.Write(name, func(w io.Writer) error { return c.write(w, members, d.Identity.ID()) }); err != nil {
		return err
	}
	// Any that are later than this one are damaged, and must not crowd it out.
	earlier := slices.DeleteFunc(d.ownCheckpoints(), func(other string) bool { return other > name })
	return d.remove(earlier[:max(len(earlier)-kept, 0)]...)
}

// Latest returns the newest sound checkpoint, or first if there is none, and tells skipped of each that it passes over.
func (d *Dir) Latest(members []nn.Member, first Checkpoint, skipped func(path string, why error)) (Checkpoint, error) {
	latest := first
	if !d.holds(d.Identity) {
		return latest, nil
	}
	err := d.newest(func(file []byte) error {
		c, err := decode(file, members, d.Identity.ID(), first)
		if err == nil {
			latest = c
		}
		return err
	}, skipped)
	return latest, err
}

// newest offers the checkpoints' contents, from the newest on, until one is taken.
func (f folder) newest(take func(file []byte) error, skipped func(path string, why error)) error {
	for _, name := range slices.Backward(f.checkpointNames()) {
		file, err := os.ReadFile(f.File(name))
		if err != nil && !inputerr.Is(inputerr.File(err)) { // a retry may well read it
			return err
		} else if err == nil {
			err = take(file)
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, ErrNoInputs), errors.Is(err, safetensors.ErrVersion): // starting again would write over a newer release's work
			return fmt.Errorf("%s: %w", f.File(name), err)
		}
		skipped(f.File(name), err)
	}
	return nil
}

// A Saver writes checkpoints off the step's path, which pays only for a copy of the state.
type Saver struct {
	dir     *Dir
	members []nn.Member
	every   time.Duration
	due     time.Time // these two are the writer's while there is one
	copy    ensemble.State
	writing chan error // nil unless a write is unaccounted for
}

// NewSaver returns a saver whose first write is due after every.
func (d *Dir) NewSaver(members []nn.Member, every time.Duration) *Saver {
	return &Saver{dir: d, members: members, every: every, due: time.Now().Add(every)}
}

// Check returns the error of a write that has ended.
func (s *Saver) Check() error {
	if len(s.writing) == 0 {
		return nil
	}
	return s.Wait()
}

// Due reports whether a write is due. The wait starts when one ends, so a slow disk is never written to without pause.
func (s *Saver) Due(now time.Time) bool { return s.writing == nil && now.After(s.due) }

// Start begins a write, which must be due.
func (s *Saver) Start(c Checkpoint) {
	s.copy.Set(c.State)
	c.State, c.StepsByWorkers, s.writing = &s.copy, maps.Clone(c.StepsByWorkers), make(chan error, 1)
	go s.write(c, s.writing)
}

func (s *Saver) write(c Checkpoint, done chan<- error) {
	err := s.dir.Save(s.members, c)
	s.due = time.Now().Add(s.every)
	done <- err
}

// Wait lets a write in progress end.
func (s *Saver) Wait() (err error) {
	if s.writing != nil {
		err, s.writing = <-s.writing, nil
	}
	return err
}
