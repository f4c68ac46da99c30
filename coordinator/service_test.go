package coordinator

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
	"github.com/lockstep-train/lockstep/worker"
)

func hello(protocol uint32) *pb.TrainRequest {
	return &pb.TrainRequest{Event: &pb.TrainRequest_Hello{Hello: &pb.Hello{ProtocolVersion: protocol, ArithmeticVersion: nn.ArithmeticVersion}}}
}

// Each misbehaving worker is dropped in turn, and then an honest one trains the model that one process would.
func TestBadWorkersAreDroppedAndTheRunGoesOn(t *testing.T) {
	o := Options{Threads: 1, Exchange: "coordinator", Params: map[string]any{"hidden": 64, "epochs": 2}}
	want := trainedAlone(t, o)

	log, joiner := withWorker(t, &o)
	r, x := prepared(t, o, log)
	networks, honest, j := r.trainInBackground(t, x), joiner(), r.job
	secret := *honest.Token
	dial := func(secret token.Token) pb.CoordinatorServiceClient {
		conn, err := transport.Dial(secret.WorkerTLS(), fmt.Sprint("127.0.0.1:", honest.Join.Port+1))
		check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return pb.NewCoordinatorServiceClient(conn)
	}

	if _, err := dial(token.Random()).Train(t.Context()); status.Code(err) != codes.Unavailable {
		t.Errorf("a stranger got %v", err)
	}
	for _, request := range []*pb.RowsRequest{{RunId: "another"}, {RunId: j.ID, Shard: 8}, {RunId: j.ID, Rows: []uint32{500}}} {
		rows, err := dial(secret).Rows(t.Context(), request)
		check(t, err)
		if _, err := rows.Recv(); status.Code(err) != codes.NotFound {
			t.Errorf("%v got %v", request, err)
		}
	}

	size, peaks := 0, 0
	for _, m := range j.Members {
		size, peaks = size+4*m.SumSize(), peaks+m.Quantities()
	}
	ready := &pb.TrainRequest{Event: &pb.TrainRequest_Ready{Ready: &pb.Ready{}}}
	result := func(bytes, peaks int) *pb.TrainRequest {
		return &pb.TrainRequest{Answer: make([]byte, bytes), Event: &pb.TrainRequest_Result{Result: &pb.Result{Peaks: make([]uint32, peaks)}}}
	}
	garbage := &pb.TrainRequest{}
	garbage.ProtoReflect().SetUnknown([]byte{0x22, 0xff, 0xff})
	for _, c := range []struct {
		name          string
		protocol      uint32
		onRun, onTask *pb.TrainRequest
		want          string
	}{
		{"another version", 99, nil, nil, fmt.Sprintf("protocol version 99 and arithmetic version %d, and the coordinator has %d", nn.ArithmeticVersion, transport.ProtocolVersion)},
		{"a sum unasked", transport.ProtocolVersion, result(size, peaks), nil, "out of turn"},
		{"ready twice", transport.ProtocolVersion, ready, ready, "out of turn"},
		{"a short sum", transport.ProtocolVersion, ready, result(size-4, peaks), "wrong length"},
		{"a long sum", transport.ProtocolVersion, ready, result(size+4, peaks), "wrong length"},
		{"too few peaks", transport.ProtocolVersion, ready, result(size, peaks-1), "wrong length"},
		{"oversized", transport.ProtocolVersion, ready, result(5<<20, peaks), "larger than max"},
		{"malformed", transport.ProtocolVersion, ready, garbage, "invalid wire-format"},
	} {
		stream, err := dial(secret).Train(t.Context())
		check(t, err)
		check(t, stream.Send(hello(c.protocol)))
		for deadline := time.Now().Add(time.Minute); err == nil && time.Now().Before(deadline); {
			var m *pb.TrainResponse
			if m, err = stream.Recv(); m.GetRun() != nil {
				_ = stream.Send(c.onRun)
			} else if m.GetTask() != nil {
				_ = stream.Send(c.onTask)
			}
		}
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		}
	}

	check(t, worker.Run(t.Context(), honest, nil))
	if !reflect.DeepEqual(networks(), want) {
		t.Error("the networks differ from one process's")
	}
}
