package exchange

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// Whatever a worker accepts as a job or a gradient task must have sizes that fit together.
func FuzzDecode(f *testing.F) {
	net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{3, 4, 2}, Hidden: nn.ReLU, Output: nn.Softmax})
	job := &Job{
		ID: "id", Rates: []recipe.LearningRate{{Schedule: "warm", Peak: 0.1}}, Members: []nn.Member{{Network: net, Objective: nn.Objective{Loss: nn.CrossEntropy}}}, Plan: shard.NewPlan(1000, 100, 300, 1),
		Layout: nn.Layout{Numbers: 1, Expansions: []nn.Expansion{{Edges: []float32{0, 1}}}, Categories: 1},
	}
	task := (&gradient{states: []*nn.State{{Scales: make(nn.Scales, 5)}}}).message()
	task.Members, task.Shards = []uint32{0}, []uint32{1}
	for _, seed := range []*pb.TrainResponse{{Event: &pb.TrainResponse_Run{Run: job.Encode()}}, {Event: &pb.TrainResponse_Task{Task: task}}} {
		data, _ := proto.Marshal(seed)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m := new(pb.TrainResponse)
		if proto.Unmarshal(data, m) != nil {
			return
		}
		if g, err := job.decodeGradient(m.GetTask(), m.GetTask().GetGradient()); err == nil {
			job.divide(nil, job.newSum(g.members), g.members, (*nn.Network).SumSize)
		}
		job, err := DecodeJob(m.GetRun())
		if err != nil {
			return
		}
		if rows, blocks := job.Plan.Size(5); rows < 1 || blocks < 1 || job.Plan.Len(job.Plan.Shards-1) < 1 {
			t.Errorf("accepted the plan %+v", job.Plan)
		}
	})
}

// Only a round of size 1 times the workers, and untimed workers are never balanced or called late.
func TestAWholeStrideIsOrdinaryThoughItSpansEpochs(t *testing.T) {
	at := func(step int) *gradient {
		return &gradient{plan: shard.Plan{Rows: 250, Batch: 100, Shards: 1}, states: []*nn.State{{Step: step}}}
	}
	stride := func(step, steps int) sumTask {
		return &localSteps{gradient: *at(step), stride: 10, rates: [][]float64{make([]float64, steps)}}
	}
	for task, want := range map[sumTask]float64{stride(0, 10): 1, stride(10, 10): 1, stride(20, 5): 0.5, at(0): 1, at(2): 0.5} {
		if _, got := task.cost(); got != want {
			t.Errorf("%+v: got %v, want %v", task, got, want)
		}
	}
}
