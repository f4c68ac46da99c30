package coordinator

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/gossip"
	"github.com/lockstep-train/lockstep/internal/rundir"
	"github.com/lockstep-train/lockstep/internal/token"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
	"github.com/lockstep-train/lockstep/worker"
)

// start carries out a small run in the background, and returns its model when it is done.
func start(t *testing.T, o *Options, j *job, cpu *nn.CPU, workers crew) (model func() []byte) {
	t.Helper()
	dir, err := rundir.Open(t.TempDir(), j.identity, false)
	check(t, err)
	t.Cleanup(dir.Close)
	done := make(chan error, 1)
	go func() {
		err := (&run{job: j, options: o, dir: dir, cpu: cpu, log: quiet}).carryOut(t.Context(), workers)
		workers.close(err)
		done <- err
	}()
	return func() []byte {
		check(t, <-done)
		file, err := os.ReadFile(filepath.Join(dir.Path, rundir.Model))
		check(t, err)
		return file
	}
}

// openCluster returns a cluster on loopback, and the options of a worker that joins it.
func openCluster(t *testing.T, cpu *nn.CPU) (*cluster, worker.Options) {
	t.Helper()
	secret, anyPort := token.Random(), netip.AddrPortFrom(gossip.Loopback, 0)
	ports, err := openPorts(secret, anyPort, anyPort)
	check(t, err)
	return newCluster(secret, ports, nn.FP32, cpu, quiet), worker.Options{Join: gossip.Address{Host: "127.0.0.1", Port: ports.bind.Port()}, Token: &secret, GiveUpAfter: time.Minute}
}

func hello(protocol uint32) *pb.TrainRequest {
	return &pb.TrainRequest{Event: &pb.TrainRequest_Hello{Hello: &pb.Hello{ProtocolVersion: protocol, ArithmeticVersion: nn.ArithmeticVersion}}}
}

// Each misbehaving worker is dropped in turn, and then an honest one trains the model that one process would.
func TestBadWorkersAreDroppedAndTheRunGoesOn(t *testing.T) {
	o, j, cpu := prepared(t, "--hidden", "64", "--epochs", "2", "--workers", "1", "--threads", "1")
	want := start(t, o, j, cpu, &local{cpu: cpu, log: quiet})()

	c, honest := openCluster(t, cpu)
	model, secret := start(t, o, j, cpu, c), *honest.Token
	dial := func(secret token.Token) pb.CoordinatorServiceClient {
		conn, err := wire.Dial(secret.WorkerTLS(), fmt.Sprint("127.0.0.1:", honest.Join.Port+1))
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

	size, peaks := 4*len(j.NewSum().Values), len(j.NewSum().Peaks)
	ready := &pb.TrainRequest{Event: &pb.TrainRequest_Ready{Ready: &pb.Ready{}}}
	result := func(bytes, peaks int) *pb.TrainRequest {
		return &pb.TrainRequest{Sum: make([]byte, bytes), Event: &pb.TrainRequest_Result{Result: &pb.Result{Peaks: make([]uint32, peaks)}}}
	}
	garbage := &pb.TrainRequest{}
	garbage.ProtoReflect().SetUnknown([]byte{0x22, 0xff, 0xff})
	for _, c := range []struct {
		name          string
		protocol      uint32
		onRun, onTask *pb.TrainRequest
		want          string
	}{
		{"another version", 99, nil, nil, fmt.Sprintf("protocol version 99 and arithmetic version %d, and the coordinator has %d", nn.ArithmeticVersion, wire.ProtocolVersion)},
		{"a sum unasked", wire.ProtocolVersion, result(size, peaks), nil, "out of turn"},
		{"ready twice", wire.ProtocolVersion, ready, ready, "out of turn"},
		{"a short sum", wire.ProtocolVersion, ready, result(size-4, peaks), "wrong length"},
		{"a long sum", wire.ProtocolVersion, ready, result(size+4, peaks), "wrong length"},
		{"too few peaks", wire.ProtocolVersion, ready, result(size, peaks-1), "wrong length"},
		{"oversized", wire.ProtocolVersion, ready, result(5<<20, peaks), "larger than max"},
		{"malformed", wire.ProtocolVersion, ready, garbage, "invalid wire-format"},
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

	check(t, worker.Run(t.Context(), honest, quiet))
	if !bytes.Equal(model(), want) {
		t.Error("the model differs from one process's")
	}
}
