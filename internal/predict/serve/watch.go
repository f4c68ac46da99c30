package serve

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// A watcher follows the model's path. It polls, since notifications miss network
// file systems and a link that is swapped higher up the path, as Kubernetes does.
// The file's checksum keeps a half-written one from being taken up.
type watcher struct {
	*server
	store   s3.Store
	etag    string      // of the object that was last read
	seen    os.FileInfo // just before the file was last read
	due     time.Time   // when it is read again, even if it looks the same
	tried   string      // the SHA-256 of what was last read
	problem error       // with that
	warning string      // the last in the log, until the file is good again
}

const (
	pollEvery = 200 * time.Millisecond

	// Each look at an object is a request, which Amazon charges for.
	pollObjectEvery = 10 * time.Second

	// A copy can keep a file's size and time, so it is also read now and then, for at most this share of the time.
	rereadEvery = 5 * time.Second
	rereadShare = 0.002
)

// load gives the server its first model.
func (s *server) load(ctx context.Context) (*watcher, error) {
	w := &watcher{server: s}
	var err error
	if s3.Is(s.Model) {
		if err = w.readObject(ctx); err != nil && w.problem == nil { // the store knows whether it is an input error
			return nil, fmt.Errorf("--model: %w", err)
		}
	} else if w.seen, err = os.Stat(s.Model); err == nil {
		err = w.readFile(w.seen)
	}
	if err != nil {
		if _, unread := errors.AsType[*os.PathError](err); unread {
			return nil, fmt.Errorf("%s cannot be served: %w; give the model.safetensors of a run", s.Model, inputerr.File(err))
		}
		return nil, inputerr.Errorf("%s cannot be served: %w", s.Model, err)
	}
	return w, nil
}

func (w *watcher) run(ctx context.Context) {
	every := pollEvery
	if s3.Is(w.Model) {
		every = pollObjectEvery
	} else if !w.seen.Mode().IsRegular() { // a pipe can be read only once
		return
	}
	for tick := time.Tick(every); ; w.look(ctx, time.Now()) {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// look takes up the model if it is new and good, and tells the log and the metrics.
func (w *watcher) look(ctx context.Context, now time.Time) {
	before := w.current.Load()
	err := w.refresh(ctx, now)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		w.metrics.stale.Set(1)
		if warning := fmt.Sprintf("%s cannot be served, so %v goes on answering: %v", w.Model, before, err); warning != w.warning {
			w.warning = warning
			w.log.Printf("%s.", warning)
		}
		return
	}
	w.metrics.stale.Set(0)
	if after := w.current.Load(); after != before {
		w.metrics.reloads.Inc()
		w.log.Printf("%s was replaced: now serving %v.", w.Model, after)
	} else if w.warning != "" {
		w.log.Printf("%s holds %v again.", w.Model, after)
	}
	w.warning = ""
}

// refresh reads the model if it may have changed, and says why it cannot be served.
func (w *watcher) refresh(ctx context.Context, now time.Time) error {
	if s3.Is(w.Model) {
		return w.readObject(ctx)
	}
	info, err := os.Stat(w.Model)
	switch {
	case err != nil:
		w.due = time.Time{}
		return err
	case !info.Mode().IsRegular():
		w.due = time.Time{}
		return errors.New("it is not a regular file")
	case now.Before(w.due) && os.SameFile(info, w.seen) && info.Size() == w.seen.Size() && info.ModTime().Equal(w.seen.ModTime()):
		return w.problem
	}
	return w.readFile(info)
}

func (w *watcher) readFile(info os.FileInfo) error {
	start := time.Now()
	w.seen, w.due = info, time.Time{}
	file, err := os.ReadFile(w.Model)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(file)
	w.due = start.Add(max(rereadEvery, time.Duration(float64(time.Since(start))/rereadShare)))
	return w.adopt(file, sum)
}

func (w *watcher) readObject(ctx context.Context) error {
	file, etag, err := w.store.ReadNew(ctx, w.Model, w.etag)
	if err != nil {
		return err
	} else if file == nil {
		return w.problem
	}
	w.etag = etag
	return w.adopt(file, sha256.Sum256(file))
}

// adopt puts a model's file in use, or says why it cannot.
func (w *watcher) adopt(file []byte, sum [sha256.Size]byte) error {
	name := hex.EncodeToString(sum[:])
	if name == w.tried {
		return w.problem
	}
	w.tried, w.problem = name, nil
	if current := w.current.Load(); current == nil || current.sha256 != name {
		var m *loadedModel
		if m, w.problem = w.newLoadedModel(file, name); w.problem == nil {
			w.current.Store(m)
			w.metrics.loaded.SetToCurrentTime()
		}
	}
	return w.problem
}
