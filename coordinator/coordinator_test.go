package coordinator

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/coordinator/internal/prepare"
	"github.com/lockstep-train/lockstep/internal/cluster/dispatch"
	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/rundir"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
	"github.com/lockstep-train/lockstep/worker"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// background starts a run, and returns a function that waits for its model.
func background(t *testing.T, o Options, log *slog.Logger) (model func() []byte) {
	o.Out = t.TempDir()
	done := make(chan error, 1)
	go func() {
		_, err := Run(t.Context(), o, log)
		done <- err
	}()
	return func() []byte {
		t.Helper()
		check(t, <-done)
		file, err := os.ReadFile(filepath.Join(o.Out, rundir.Model))
		check(t, err)
		return file
	}
}

// withWorker makes a run wait for one worker on loopback. Once the run has written to log, joiner returns that worker's options.
func withWorker(t *testing.T, o *Options) (log *slog.Logger, joiner func() worker.Options) {
	secret, join := token.Random(), make(chan string, 1)
	o.Workers, o.Listen, o.TokenFile = 1, "127.0.0.1:0", filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(o.TokenFile, []byte(secret.Reveal()), 0o600))
	return slog.New(slog.NewTextHandler(phrase.Lines(func(line string) {
			if found := regexp.MustCompile(`--join (\S+)`).FindStringSubmatch(line); found != nil {
				join <- found[1]
			}
		}), nil)), func() worker.Options {
			w := worker.Options{Token: &secret, GiveUpAfter: time.Minute}
			check(t, w.Join.Set(<-join))
			return w
		}
}

// prepared takes a run up to its training, and returns it with its trainer.
func prepared(t *testing.T, o Options, log *slog.Logger) (*run, dispatch.Trainer) {
	t.Helper()
	r := &run{Options: o, log: phrase.Logger{To: log}}
	table, err := r.parse()
	check(t, err)
	t.Cleanup(func() { r.close(nil) })
	check(t, r.start(t.Context(), table.Settings))
	r.job, err = prepare.Table(table, r.log)
	check(t, err)
	return r, r.newTrainer()
}

func (r *run) newTraining(x fit.Trainer) *ensemble.Training {
	return ensemble.New(r.job.Settings, r.job.Members, r.job.Plan, r.job.Validation, x)
}

func ignore([]fit.Report) error { return nil }

// trainInBackground returns a function that waits for the networks. Any workers are told when the training ends.
func (r *run) trainInBackground(t *testing.T, x fit.Trainer) (networks func() []nn.Trained) {
	training, done := r.newTraining(x), make(chan error, 1)
	go func() {
		_, err := r.waitFor(t.Context(), r.Workers)
		if err = cmp.Or(err, training.Run(t.Context(), ignore)); r.cluster != nil {
			r.cluster.Close(err)
			r.cluster = nil
		}
		done <- err
	}()
	return func() []nn.Trained {
		t.Helper()
		check(t, <-done)
		return training.Networks()
	}
}

func trainedAlone(t *testing.T, o Options) []nn.Trained {
	r, x := prepared(t, o, nil)
	return r.trainInBackground(t, x)()
}

// sideBySide is a trainer that takes all fits through one exchange, and observes each step.
type sideBySide struct {
	fit.Exchange
	*exchange.Job
}

func (s sideBySide) Train(ctx context.Context, fits []*fit.Fit, validation *fit.Validation, observe fit.Observer) error {
	return fit.Train(ctx, fits, s.Exchange, validation, observe)
}

func (r *run) stepByStep() sideBySide {
	return sideBySide{exchange.NewLocal(&r.job.Job, r.job.Shards, r.cpu.Kernels()).Exchange(r.cpu), &r.job.Job}
}
