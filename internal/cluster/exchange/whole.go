package exchange

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/lockstep-train/lockstep/internal/cluster/group"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/training/ensemble"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// OnWorker has one worker carry the task out by itself. Only shards and a snapshot go there, and progress and snapshots come back.
// An error means that the worker has been lost, or that ctx has ended.
func (t *FitTask) OnWorker(ctx context.Context, job *Job, w *group.Worker) error {
	return w.Call(ctx, func(stream transport.Stream) error {
		m := &pb.Fit{
			Member: uint32(t.Fit.Member), Steps: uint64(t.Fit.Steps), Refit: t.Fit.Plan != job.Plan, Snapshot: encodeSnapshot(t.Fit.Snapshot, false),
			Validates: t.Validation != nil, Pretrained: t.Validation != nil && t.Validation.Pretrained,
			Benchmark: t.Benchmark, Threads: uint32(t.Threads()), SnapshotEveryNanoseconds: uint64(t.SnapshotEvery),
		}
		if err := sendVectors(stream, &pb.CallResponse{Event: &pb.CallResponse_Fit{Fit: m}}, t.vectors(t.Fit.Snapshot)); err != nil {
			return err
		}
		over := make(chan struct{})
		defer close(over)
		go t.relayResizes(stream, over)
		for last := false; !last; {
			answer := new(pb.CallRequest)
			err := stream.RecvMsg(answer)
			if err == nil && answer.GetSnapshot() == nil {
				err = t.takeProgress(answer.GetProgress())
			} else if err == nil {
				if last, err = answer.GetSnapshot().GetLast(), t.receiveSnapshot(stream, answer.GetSnapshot(), new(pb.CallRequest)); err == nil {
					t.Watcher.Snapshot(t.Fit.Snapshot, last)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *FitTask) relayResizes(stream transport.Sender, over <-chan struct{}) {
	for {
		select {
		case <-over:
			return
		case <-t.resized:
			_ = stream.SendMsg(&pb.CallResponse{Event: &pb.CallResponse_Threads{Threads: uint32(t.Threads())}}) // receiving gives the cause of a broken stream
		}
	}
}

var errProgress = errors.New("its progress does not fit the run")

func (t *FitTask) takeProgress(m *pb.Progress) error {
	f := t.Fit
	p := &Progress{
		StepsLeft: int(min(m.GetStepsLeft(), uint64(f.Steps))), Longest: time.Duration(m.GetLongestNanoseconds()),
		Threads: int(m.GetThreads()), Rows: int(m.GetRows()), Took: time.Duration(m.GetTookNanoseconds()),
	}
	if p.Threads < 1 || p.Rows < 0 || p.Took < 0 {
		return errProgress
	}
	for _, r := range m.GetReports() {
		if sum := r.GetLoss() + r.GetValidation(); sum-sum != 0 || r.GetStep() > uint64(f.Steps) || r.GetRows() > uint64(f.Plan.Batch) {
			return errProgress
		}
		steps := min(int(r.GetRows()), 1)
		p.Reports = append(p.Reports, fit.Report{
			Member: f.Member, Step: int(r.GetStep()), Steps: steps, Rows: int(r.GetRows()), Workers: steps, Loss: r.GetLoss(), Validation: r.GetValidation(),
		})
	}
	t.Watcher.Progress(p)
	return nil
}

// vectors lists those of a snapshot that travel, as cluster.proto describes.
func (t *FitTask) vectors(s *fit.Snapshot) [][]float32 {
	if s.Step == 0 {
		return [][]float32{s.Weights}
	} else if t.Validation == nil || s.BestStep == 0 {
		return nn.Vectors([]*nn.State{s.State})
	}
	return append(nn.Vectors([]*nn.State{s.State}), s.Best)
}

func encodeSnapshot(s *fit.Snapshot, last bool) *pb.Snapshot {
	state, _ := json.Marshal(s) // its numbers are finite
	return &pb.Snapshot{State: string(state), Last: last}
}

// sendVectors follows a message with some vectors, which must not change afterwards until the peer has answered.
func sendVectors(stream transport.Sender, first any, vectors [][]float32) error {
	err := stream.SendMsg(first)
	for i := 0; i < len(vectors) && err == nil; i++ {
		err = transport.Send(stream, spool.Bytes(vectors[i]), nil)
	}
	return err
}

var errSnapshot = errors.New("a snapshot does not fit the run")

// receiveSnapshot makes the fit's snapshot the one that a message begins. Its vectors come in messages such as part.
func (t *FitTask) receiveSnapshot(stream transport.Stream, m *pb.Snapshot, part proto.Message) error {
	s, next := t.Fit.Snapshot, fit.Snapshot{State: new(nn.State)}
	if json.Unmarshal([]byte(m.GetState()), &next) != nil || next.Step < s.Step || next.Step > t.Fit.Steps || next.BestStep < 0 || len(next.Scales) != len(s.Scales) {
		return errSnapshot
	}
	if s.Step, s.Scales, s.EarlyStopping = next.Step, next.Scales, next.EarlyStopping; s.BestStep > 0 && len(s.Best) == 0 {
		s.Best = make([]float32, len(s.Weights))
	}
	for _, vector := range t.vectors(s) {
		if err := transport.Receive(stream, part, spool.Bytes(vector)); err != nil {
			return err
		}
	}
	if s.Step == 0 {
		copy(s.Average, s.Weights)
	}
	return nil
}

// answerFit is the worker's side of OnWorker. Rows are fetched under ctx, so that they go on coming when the call has ended. Once leave ends, the fit stops.
func (w *Worker) answerFit(ctx, leave context.Context, stream transport.Stream, m *pb.Fit) error {
	if int(m.GetMember()) >= len(w.job.Members) || m.GetValidates() && (m.GetRefit() || w.job.Plan.Validation == 0) || int(m.GetSteps()) < 0 {
		return errTask
	}
	member := w.job.Members[m.GetMember()]
	t := NewFitTask(&fit.Fit{
		Member: int(m.GetMember()), Plan: w.job.plan(m.GetRefit()), Steps: int(m.GetSteps()), Rate: w.job.Rates[m.GetMember()].At,
		Snapshot: &fit.Snapshot{State: member.NewState(nn.NewVector[float32](member.Size()), member.Rule)},
	}, min(int(m.GetThreads()), w.threads))
	local := &Local{job: w.job, shards: w.shards, kernels: w.kernels, fetch: func(_ context.Context, shard int, rows []int32) (*nn.Examples, error) {
		return w.link.Fetch(ctx, shard, rows)
	}}
	local.benchmark = m.GetBenchmark()
	if m.GetValidates() {
		t.Validation = &fit.Validation{}
	}
	if err := t.receiveSnapshot(stream, m.GetSnapshot(), new(pb.CallResponse)); err != nil {
		return err
	} else if m.GetValidates() {
		rows, err := w.validationRows(ctx, local)
		if err != nil {
			return err
		}
		t.Validation = rows.Validation(m.GetPretrained())
	}

	call, end := context.WithCancel(ctx)
	defer end()
	go func() {
		defer end()
		for next := new(pb.CallResponse); stream.RecvMsg(next) == nil; {
			t.Resize(min(int(next.GetThreads()), w.threads))
		}
	}()
	defer context.AfterFunc(leave, func() { t.Resize(0) })()
	u := &uploader{FitTask: t, worker: w, stream: stream, queue: make(chan func(), mostQueued)}
	go u.send()
	t.SnapshotEvery, t.Watcher = time.Duration(m.GetSnapshotEveryNanoseconds()), u
	err := t.OnThreads(call, local)
	if close(u.queue); err != nil && call.Err() == nil {
		return err
	}
	<-call.Done() // the coordinator has the last snapshot, or no longer wants it
	return nil
}

// validationRows reads their answers from the shards, once.
func (w *Worker) validationRows(ctx context.Context, l *Local) (*ensemble.Rows, error) {
	w.validation.Lock()
	defer w.validation.Unlock()
	if w.validation.rows != nil {
		return w.validation.rows, nil
	}
	p := l.on(nil)
	if err := (&logits{job: w.job}).load(ctx, p.computer, p.all, p.fetch); err != nil {
		return nil, err
	}
	var targets, weights []float32
	for _, s := range p.slices {
		for _, row := range s.rows {
			target, weight := w.job.Layout.Outcome(s.examples.Row(int(row)))
			targets, weights = append(targets, target), append(weights, weight)
		}
	}
	w.validation.rows = ensemble.NewRows(w.job.Members[0].Output, w.job.Members[0].Outputs(), targets, weights)
	return w.validation.rows, nil
}

// mostQueued is the messages that may wait behind a snapshot before the fit waits too: about a minute's.
const mostQueued = 1024

// An uploader sends a task's progress and snapshots while the fit goes on. It drops errors, since receiving gives the cause of a broken stream.
type uploader struct {
	*FitTask
	worker    *Worker
	stream    transport.Sender
	queue     chan func()
	uploading atomic.Bool // a snapshot, or resting after one
}

func (u *uploader) send() {
	for send := range u.queue {
		send()
	}
}

func (u *uploader) Progress(p *Progress) {
	m := &pb.Progress{Threads: uint32(p.Threads), Rows: uint64(p.Rows), TookNanoseconds: uint64(p.Took), LongestNanoseconds: uint64(p.Longest), StepsLeft: uint64(p.StepsLeft)}
	for _, r := range p.Reports {
		m.Reports = append(m.Reports, &pb.Report{Step: uint64(r.Step), Rows: uint64(r.Rows), Loss: r.Loss, Validation: r.Validation})
	}
	u.worker.link.Computed(len(p.Reports), u.worker.job.Plan.Shards, p.Took*time.Duration(p.Threads)/time.Duration(u.worker.threads))
	u.queue <- func() { _ = u.stream.SendMsg(&pb.CallRequest{Event: &pb.CallRequest_Progress{Progress: m}}) }
}

// Snapshot skips those that would keep the link busy for over a quarter of the time.
func (u *uploader) Snapshot(s *fit.Snapshot, last bool) {
	if u.uploading.Swap(true) && !last {
		return
	}
	m, vectors := encodeSnapshot(s, last), u.vectors(s)
	for i := 0; i < len(vectors) && !last; i++ {
		vectors[i] = slices.Clone(vectors[i])
	}
	u.queue <- func() {
		began := time.Now()
		_ = sendVectors(u.stream, &pb.CallRequest{Event: &pb.CallRequest_Snapshot{Snapshot: m}}, vectors)
		time.AfterFunc(3*time.Since(began), func() { u.uploading.Store(false) })
	}
}
