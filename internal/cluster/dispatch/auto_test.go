package dispatch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/store/progress"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
	"github.com/lockstep-train/lockstep/worker"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is three networks that stop early, on some rows, and a cluster on loopback.
type rig struct {
	*testing.T
	Options
	validation *fit.Validation
	join       worker.Options

	mu  sync.Mutex
	log string
}

func newRig(t *testing.T, rows int) *rig {
	r, random := &rig{T: t}, rand.New(rand.NewPCG(1, 1))
	r.Job = &exchange.Job{ID: "rig", Plan: shard.NewPlan(rows, 200, 256, 1), Layout: nn.Layout{Numbers: 7}}
	for m := range 3 {
		net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{7, 16 + 16*m, 1}, Hidden: nn.SiLU, Output: nn.Linear})
		r.Job.Members = append(r.Job.Members, nn.Member{
			Network: net, Objective: nn.Objective{Loss: nn.SquaredError, Dropout: 0.1, Seed: uint64(m)}, Rule: nn.Rule{Method: nn.AdamW, Momentum: 0.9, Beta2: 0.95, Averaged: true},
		})
		r.Job.Rates = append(r.Job.Rates, recipe.LearningRate{Schedule: "warm", Peak: 0.002 * float64(1+4*m)})
	}
	var targets []float32
	for s := range r.Job.Plan.Shards {
		examples := &nn.Examples{Layout: r.Job.Layout}
		for row := range r.Job.Plan.Whole().Len(s) {
			for range 7 {
				examples.Cells = append(examples.Cells, float32(random.NormFloat64()))
			}
			x := examples.Cells[8*row:]
			if examples.Cells = append(examples.Cells, x[0]*x[1]+random.Float32()); row >= r.Job.Plan.Len(s) {
				targets = append(targets, examples.Row(row)[7])
			}
		}
		r.Shards = append(r.Shards, examples)
	}
	r.validation = ensemble.NewRows(nn.Linear, 1, targets, slices.Repeat([]float32{1}, len(targets))).Validation(false)
	r.CPU, _ = nn.NewCPU(2, "")
	t.Cleanup(r.CPU.Close)
	r.CheckpointEvery, r.Log = 5*time.Millisecond, phrase.Logger{To: slog.New(slog.NewTextHandler(phrase.Lines(func(line string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.log += line + "\n"
	}), nil))}
	return r
}

func (r *rig) said() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log
}

// listen returns the trainer of a cluster that has no workers yet.
func (r *rig) listen() *auto {
	secret, o := token.Random(), &group.Options{TokenFile: filepath.Join(r.TempDir(), "token")}
	check(r.T, os.WriteFile(o.TokenFile, []byte(secret.Reveal()), 0o600))
	var err error
	for try := 0; try < 100 && r.Cluster == nil; try++ { // below the range that the system hands out by itself
		o.Listen.Host, o.Listen.Port = "127.0.0.1", uint16(30000+rand.IntN(2000))
		r.Cluster, err = group.Listen(r.Context(), o, new(progress.Board), r.Log)
	}
	check(r.T, err)
	r.Cleanup(func() { r.Cluster.Close(errors.New("the test is over")) })
	r.join = worker.Options{Token: &secret, Threads: 2, Join: o.Listen}
	a := New(r.Options).(*auto)
	r.Cluster.Offer(r.Job.Encode(), r.Shards)
	return a
}

// hire starts a worker, and returns what makes it leave.
func (r *rig) hire() (leave func()) {
	ctx, leave := context.WithCancel(r.Context())
	done := make(chan error, 1)
	go func() { done <- worker.Run(ctx, r.join, nil) }()
	r.Cleanup(func() { check(r.T, <-done) })
	return leave
}

func (r *rig) wait(workers int) {
	_, err := r.Cluster.Wait(r.Context(), workers)
	check(r.T, err)
}

func (r *rig) newFits() (fits []*fit.Fit) {
	for m, member := range r.Job.Members {
		state := r.Job.NewState(m, member.Initialize(nn.Init{Weights: nn.FanIn, Scale: 1}, uint64(m)))
		fits = append(fits, &fit.Fit{Member: m, Plan: r.Job.Plan, Steps: 1500, Rate: r.Job.Rates[m].At, Snapshot: &fit.Snapshot{State: state}})
	}
	return fits
}

func ignore([]fit.Report) error { return nil }

// expect requires some fits to be those of one undisturbed step loop.
func (r *rig) expect(got []*fit.Fit) {
	r.Helper()
	want := r.newFits()
	check(r.T, fit.Train(r.Context(), want, exchange.NewLocal(r.Job, r.Shards, "").Exchange(r.CPU), r.validation, ignore))
	for m := range want {
		if !reflect.DeepEqual(got[m].Snapshot, want[m].Snapshot) {
			r.Errorf("network %d ended as %+v at step %d, want %+v at step %d", m+1, got[m].EarlyStopping, got[m].Step, want[m].EarlyStopping, want[m].Step)
		}
	}
}

// scatter is a plan that keeps moving one fit or another to a random place.
func scatter(r *rand.Rand) func([]placement.Fit, []placement.Worker) []placement.Move {
	return func(fits []placement.Fit, workers []placement.Worker) (moves []placement.Move) {
		for i, f := range fits {
			gone := slices.ContainsFunc(f.Workers, func(id placement.ID) bool {
				return !slices.ContainsFunc(workers, func(w placement.Worker) bool { return w.ID == id })
			})
			if len(f.Workers) > 0 && !gone && r.IntN(3) > 0 {
				continue
			}
			to := placement.Place{Threads: 1 + r.IntN(2)}
			for _, w := range workers {
				if r.IntN(2) == 0 {
					to.Workers = append(to.Workers, w.ID)
				}
			}
			to.AllReduce = len(to.Workers) > 1 && r.IntN(2) == 0
			moves = append(moves, placement.Move{Fit: i, To: to, Why: "the test says so"})
		}
		return moves
	}
}

func TestNoPlacementChangesAFit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2000)
	a := r.listen()
	leave := r.hire()
	r.hire()
	r.hire()
	r.wait(3)
	a.plan = scatter(rand.New(rand.NewPCG(1, 1)))
	seen, interrupted := map[int]bool{}, errors.New("interrupted")
	for round := 0; round < 2 || len(seen) < 3; round++ { // how much of a fit goes where depends on the timing
		fits, err := r.newFits(), interrupted
		for errors.Is(err, interrupted) {
			steps := 0
			err = a.Train(t.Context(), fits, r.validation, func(reports []fit.Report) error {
				for _, report := range reports {
					if steps += report.Steps; report.Steps > 0 {
						seen[report.Workers] = true
					}
				}
				return map[bool]error{true: interrupted}[steps > 1000]
			})
			if len(seen) == 3 {
				leave()
			}
		}
		if check(t, err); round > 100 {
			t.Fatalf("steps were only averaged over %v workers", seen)
		}
		r.expect(fits)
	}
}

func TestAFitBeginsHereWhileItsWorkerFetchesTheRows(t *testing.T) {
	t.Parallel()
	r := newRig(t, 40_000)
	a, fits := r.listen(), r.newFits()
	r.hire()
	r.wait(1)
	check(t, a.Train(t.Context(), fits, r.validation, ignore))
	if r.expect(fits); !strings.Contains(r.said(), "trains on the coordinator") {
		t.Errorf("the log is:\n%s", r.said())
	}
}

// impostor joins, sends heartbeats, and answers each fit with some messages. It returns once it has been dropped, or the test has ended.
func (r *rig) impostor(answers ...*pb.CallRequest) error {
	conn, err := transport.Dial(r.join.Token.WorkerTLS(), fmt.Sprint("127.0.0.1:", r.join.Join.Port+1))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	client := pb.NewCoordinatorServiceClient(conn)
	stream, err := client.Train(r.Context())
	if err == nil {
		err = stream.Send(&pb.TrainRequest{Event: &pb.TrainRequest_Hello{Hello: &pb.Hello{ProtocolVersion: transport.ProtocolVersion, ArithmeticVersion: nn.ArithmeticVersion}}})
	}
	for m := new(pb.TrainResponse); err == nil; {
		if m, err = stream.Recv(); m.GetRun() != nil {
			_ = stream.Send(&pb.TrainRequest{Event: &pb.TrainRequest_Ready{Ready: &pb.Ready{}}})
		} else if m.GetTicket() == 0 {
			_ = stream.Send(&pb.TrainRequest{})
		} else if call, err := client.Call(r.Context()); err == nil {
			_ = call.Send(&pb.CallRequest{Event: &pb.CallRequest_Ticket{Ticket: m.GetTicket()}})
			for i := 0; i < 2 && answers != nil; i++ { // the fit and its weights
				_, _ = call.Recv()
			}
			for _, answer := range answers {
				_ = call.Send(answer)
			}
		}
	}
	return err
}

func TestWorkersThatAnswerBadlyOrNeverChangeNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2000)
	a, fits, done := r.listen(), r.newFits(), make(chan error)
	go func() { done <- a.Train(t.Context(), fits, r.validation, ignore) }()
	snapshot := func(state string) *pb.CallRequest {
		return &pb.CallRequest{Event: &pb.CallRequest_Snapshot{Snapshot: &pb.Snapshot{State: state, Last: true}}}
	}
	for _, c := range []struct {
		want    string
		answers []*pb.CallRequest
	}{
		{"its progress does not fit", []*pb.CallRequest{{}}},
		{"its progress does not fit", []*pb.CallRequest{{Event: &pb.CallRequest_Progress{Progress: &pb.Progress{Threads: 1, Reports: []*pb.Report{{Step: 9999}}}}}}},
		{"a snapshot does not fit", []*pb.CallRequest{snapshot("{")}},
		{"a snapshot does not fit", []*pb.CallRequest{snapshot(`{"step": 5, "scales": [1]}`)}},
		{"wrong length", []*pb.CallRequest{snapshot(`{"step": 5, "scales": [1, 1, 1, 1, 1]}`), {Vector: make([]byte, 4)}, {Vector: make([]byte, 1<<17)}}},
	} {
		if err := r.impostor(c.answers...); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	go func() { _ = r.impostor() }()
	r.wait(1 + 1) // the others count as one that has failed, having the same name
	r.hire()
	check(t, <-done)
	if r.expect(fits); !strings.Contains(r.said(), "is late with its answer") {
		t.Errorf("the log is:\n%s", r.said())
	}
}

func TestAFitLeavesAWorkerThatNeverAnswersThoughNoneHasBeenTimed(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2000)
	a, fits := r.listen(), r.newFits()
	go func() { _ = r.impostor() }()
	r.wait(1)
	r.join.Threads = 1
	r.hire()
	r.wait(2)
	if check(t, a.Train(t.Context(), fits[:1], r.validation, ignore)); !fits[0].Stopped || !strings.Contains(r.said(), "Worker 1 is late") {
		t.Errorf("the log is:\n%s", r.said())
	}
}

func TestWorkersPredictAsThisProcessDoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2000)
	r.listen()
	leave := r.hire()
	r.wait(1)
	fits := r.newFits()
	networks := []nn.Trained{{Network: r.Job.Members[0].Network, Weights: fits[0].Weights}, {Network: r.Job.Members[2].Network, Weights: fits[2].Weights}}
	remote, want := exchange.StartPredictors(r.Cluster, r.Job, networks), nn.NewPredictor(r.CPU, networks...).Predict(r.Shards[1])
	for range 2 * remote.Most {
		if got := (<-remote.Idle)(r.Shards[1]); !slices.Equal(got, want) {
			t.Fatalf("got %d outputs, which differ", len(got))
		}
	}
	predict := <-remote.Idle
	for leave(); !strings.Contains(r.said(), "has left"); {
		time.Sleep(time.Millisecond)
	}
	if predict(r.Shards[1]) != nil {
		t.Error("a worker that has left predicts")
	}
}
